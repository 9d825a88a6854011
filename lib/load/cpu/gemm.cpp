#include "load/cpu/gemm.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>
#include <random>

#include "load/cpu/gemm_simd.h"

namespace pciemon::load {
namespace {

constexpr std::size_t round_up(std::size_t n, std::size_t step) { return (n + step - 1) / step * step; }

struct BlockSizes {
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::size_t depth = 0;
};

// After Goto and van de Geijn: a tile's rows of A take half of the L1 cache, and a packed block of B half of L2.
BlockSizes block_sizes_for(const std::vector<Cpu>& cpus, const GemmKernel& kernel, std::size_t order) {
  constexpr std::size_t kRowsThatRepayPacking = 1024;
  const std::size_t threads_on_a_core = round_up(cpus.size(), count_cores(cpus)) / count_cores(cpus);
  const auto doubles_in_half_of = [&](std::size_t cache_bytes) {
    return cache_bytes / threads_on_a_core / 2 / sizeof(double);
  };
  // Pieces of about `most` that are all alike, since a small last one would run slowly.
  const auto even_piece = [&](std::size_t most, std::size_t step) {
    const std::size_t pieces = round_up(order, std::max(most, step)) / std::max(most, step);
    return round_up(round_up(order, pieces) / pieces, step);
  };
  const std::size_t depth = even_piece(doubles_in_half_of(cpus.front().first_cache_bytes) / kernel.tile_rows, 8);
  return {even_piece(kRowsThatRepayPacking, kernel.tile_rows),
          even_piece(doubles_in_half_of(cpus.front().second_cache_bytes) / depth, kernel.tile_columns), depth};
}

// The matrices are padded with zeros to whole tiles, so the kernel needs no edge cases.
class Product {
 public:
  Product(Team& team, PassWatch& watch, std::size_t order)
      : team_(team),
        watch_(watch),
        order_(order),
        block_(block_sizes_for(team.cpus(), kernel_, order)),
        rows_(round_up(order, kernel_.tile_rows)),
        columns_(round_up(order, kernel_.tile_columns)),
        stride_(round_up(columns_, 128) + 40),  // which spreads a tile's rows over the cache's sets
        a_(8 * rows_ * stride_),
        b_(8 * rows_ * stride_),
        c_(8 * rows_ * stride_),
        packed_b_(8 * block_.depth * block_.columns * team.size()) {
    team.run([&](std::size_t thread) {
      std::minstd_rand random(thread + 1);
      for (auto [row, end] = team.share(order, thread); row < end && !watch.is_over(thread); ++row) {
        // Small whole numbers make every sum exact.
        for (const Pages* matrix : {&a_, &b_}) {
          std::generate_n(matrix->as<double>() + row * stride_, order,
                          [&] { return static_cast<double>(random() % 7) - 3; });
        }
        std::fill_n(c_.as<double>() + row * stride_, columns_, 1.0);
      }
    });
  }

  // The watch can end it early. Each block that was begun is finished, and the first one always.
  Duration multiply() {
    const std::size_t blocks = blocks_down() * (round_up(columns_, block_.columns) / block_.columns);
    std::atomic<std::size_t> next = 0;
    const Duration time = team_.run([&](std::size_t thread) {
      for (std::size_t block = next++; block < blocks; block = watch_.is_over(thread) ? blocks : next++) {
        multiply_block(block % blocks_down() * block_.rows, block / blocks_down() * block_.columns,
                       packed_b_.as<double>() + thread * block_.depth * block_.columns);
      }
    });
    const std::size_t done = std::min(next.load(), blocks);
    blocks_ever_done_ = std::max(blocks_ever_done_, done);
    const std::size_t columns_done = std::min(done / blocks_down() * block_.columns, order_);
    const std::size_t elements_done =
        order_ * columns_done + done % blocks_down() * block_.rows * std::min(block_.columns, order_ - columns_done);
    share_done_ = static_cast<double>(elements_done) / static_cast<double>(order_ * order_);
    return time;
  }

  // Of the last multiplication.
  [[nodiscard]] double share_done() const { return share_done_; }

  // Freivalds' check, of the rectangle of C that has been computed: C x equals A (B x).
  [[nodiscard]] bool is_right() const {
    const std::size_t rows = std::min(blocks_ever_done_ * block_.rows, order_);
    const std::size_t columns =
        std::min(std::max<std::size_t>(blocks_ever_done_ / blocks_down(), 1) * block_.columns, order_);
    const auto times = [&](const Pages& matrix, std::size_t height, const std::vector<double>& vector) {
      std::vector<double> result(height);
      for (std::size_t row = 0; row < height; ++row) {
        result[row] = std::inner_product(vector.begin(), vector.end(), matrix.as<double>() + row * stride_, 0.0);
      }
      return result;
    };
    std::vector<double> x(columns);
    for (std::size_t i = 0; i < columns; ++i) x[i] = static_cast<double>(1 + i % 997);
    return times(c_, rows, x) == times(a_, rows, times(b_, order_, x));
  }

 private:
  [[nodiscard]] std::size_t blocks_down() const { return round_up(rows_, block_.rows) / block_.rows; }

  void multiply_block(std::size_t row, std::size_t column, double* packed) const {
    const std::size_t rows = std::min(block_.rows, rows_ - row);
    const std::size_t columns = std::min(block_.columns, columns_ - column);
    for (std::size_t k = 0; k < order_; k += block_.depth) {
      const std::size_t depth = std::min(block_.depth, order_ - k);
      kernel_.pack(b_.as<double>() + k * stride_ + column, stride_, depth, columns, packed);
      kernel_.multiply({a_.as<double>() + row * stride_ + k, packed, c_.as<double>() + row * stride_ + column, stride_,
                        rows, columns, depth, k > 0});
    }
  }

  Team& team_;
  PassWatch& watch_;
  std::size_t blocks_ever_done_ = 0;
  double share_done_ = 0;
  GemmKernel kernel_ = gemm_kernel();
  std::size_t order_;
  BlockSizes block_;
  std::size_t rows_;
  std::size_t columns_;
  std::size_t stride_;
  Pages a_;
  Pages b_;
  Pages c_;
  Pages packed_b_;
};

}  // namespace

Work gemm_work(double order, double bytes_per_element) {
  return {3 * order * order * bytes_per_element, 2 * order * order * order};
}

std::vector<Row> run_gemm(const Run& run) {
  // By default each thread has about the same work, however many there are.
  const double order = std::floor(run.size.value_or(64 * std::round(24 * std::cbrt(run.cpus.size()))));
  run.require_memory(3 * 8 * (order + 8) * (order + 192));
  Team team(run.cpus);
  PassWatch watch(run, "gemm");
  Product product(team, watch, static_cast<std::size_t>(order));
  if (watch.has_ended_a_pass()) return {};
  const Work work = gemm_work(order, 8);
  watch.start_timing();
  Timing timing = repeat(run, "gemm", run.duration, work, [&] { return product.multiply(); });
  timing.mean *= 1 - (1 - product.share_done()) / static_cast<double>(timing.passes);
  verify(product.is_right(), "gemm");
  Row row = make_row("gemm", timing, work, team.size());
  row.details["order"] = order;
  return {row};
}

}  // namespace pciemon::load
