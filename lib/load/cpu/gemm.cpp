#include "load/cpu/gemm.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>
#include <random>

#include "load/cpu/flops_simd.h"
#include "load/cpu/gemm_simd.h"
#include "load/pass_watch.h"

namespace pciemon::load {
namespace {

// After Goto and van de Geijn: a block of A stays in the L2 cache, and a sliver of B in L1. A taller block
// uses each sliver more often. This one takes 384 KiB, and a Xeon since Skylake has at least 1 MiB for each core.
constexpr std::size_t kBlockRows = 32 * kKernelRows;
constexpr std::size_t kBlockDepth = 256;
constexpr std::size_t kBlockColumns = 1024;

constexpr std::size_t round_up(std::size_t n, std::size_t step) { return (n + step - 1) / step * step; }

// The matrices are padded with zeros to whole tiles, so the kernel needs no edge cases.
class Product {
 public:
  Product(Team& team, PassWatch& watch, std::size_t order)
      : team_(team),
        watch_(watch),
        order_(order),
        rows_(round_up(order, kKernelRows)),
        columns_(round_up(order, tile_columns_)),
        stride_(round_up(order, 32) + 16),  // never a multiple of 4 KiB, which would put a tile's rows in one cache set
        a_(8 * rows_ * stride_),
        b_(8 * rows_ * stride_),
        c_(8 * rows_ * stride_),
        packed_b_(8 * order * columns_),
        packed_a_(8 * kBlockRows * kBlockDepth * team.size()) {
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
    const std::size_t blocks = blocks_down() * (round_up(columns_, kBlockColumns) / kBlockColumns);
    std::atomic<std::size_t> next = 0;
    const Duration time = team_.run([&](std::size_t thread) {
      pack_b(team_.share(order_, thread));
      team_.wait_for_all();
      for (std::size_t block = next++; block < blocks; block = watch_.is_over(thread) ? blocks : next++) {
        multiply_block(block % blocks_down() * kBlockRows, block / blocks_down() * kBlockColumns,
                       packed_a_.as<double>() + thread * kBlockRows * kBlockDepth);
      }
    });
    const std::size_t done = std::min(next.load(), blocks);
    blocks_ever_done_ = std::max(blocks_ever_done_, done);
    const std::size_t columns_done = std::min(done / blocks_down() * kBlockColumns, order_);
    const std::size_t elements_done =
        order_ * columns_done + done % blocks_down() * kBlockRows * std::min(kBlockColumns, order_ - columns_done);
    share_done_ = static_cast<double>(elements_done) / static_cast<double>(order_ * order_);
    return time;
  }

  // Of the last multiplication.
  [[nodiscard]] double share_done() const { return share_done_; }

  // Freivalds' check, of the rectangle of C that has been computed: C x equals A (B x).
  [[nodiscard]] bool is_right() const {
    const std::size_t rows = std::min(blocks_ever_done_ * kBlockRows, order_);
    const std::size_t columns =
        std::min(std::max<std::size_t>(blocks_ever_done_ / blocks_down(), 1) * kBlockColumns, order_);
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
  [[nodiscard]] std::size_t blocks_down() const { return round_up(rows_, kBlockRows) / kBlockRows; }

  // For each block of rows of B, its slivers lie one after another, in the order in which the kernel reads them.
  [[nodiscard]] double* sliver(std::size_t first_row, std::size_t column) const {
    return packed_b_.as<double>() + first_row * columns_ + column * std::min(kBlockDepth, order_ - first_row);
  }

  void pack_b(Range rows) const {
    for (std::size_t row = rows.begin; row < rows.end; ++row) {
      const std::size_t within = row % kBlockDepth;
      for (std::size_t column = 0; column < columns_; column += tile_columns_) {
        std::copy_n(b_.as<double>() + row * stride_ + column, tile_columns_,
                    sliver(row - within, column) + within * tile_columns_);
      }
    }
  }

  void pack_a(Range rows, std::size_t first, std::size_t depth, double* packed) const {
    for (std::size_t row = rows.begin; row < rows.end; row += kKernelRows) {
      const double* source = a_.as<double>() + row * stride_ + first;
      for (std::size_t k = 0; k < depth; ++k) {
#pragma GCC unroll 6
        for (std::size_t i = 0; i < kKernelRows; ++i) *packed++ = source[i * stride_ + k];
      }
    }
  }

  void multiply_block(std::size_t first_row, std::size_t first_column, double* packed) const {
    const Range rows{first_row, std::min(first_row + kBlockRows, rows_)};
    const std::size_t end_column = std::min(first_column + kBlockColumns, columns_);
    auto* c = c_.as<double>();
    for (std::size_t row = rows.begin; row < rows.end; ++row)
      std::fill(c + row * stride_ + first_column, c + row * stride_ + end_column, 0);
    for (std::size_t k = 0; k < order_; k += kBlockDepth) {
      const std::size_t depth = std::min(kBlockDepth, order_ - k);
      pack_a(rows, k, depth, packed);
      for (std::size_t column = first_column; column < end_column; column += tile_columns_) {
        for (std::size_t row = rows.begin; row < rows.end; row += kKernelRows) {
          kernel_(depth, packed + (row - rows.begin) * depth, sliver(k, column), c + row * stride_ + column, stride_);
        }
      }
    }
  }

  Team& team_;
  PassWatch& watch_;
  std::size_t blocks_ever_done_ = 0;
  double share_done_ = 0;
  GemmKernel kernel_ = gemm_kernel();
  std::size_t tile_columns_ = 2 * vector_lanes(Precision::kDouble);
  std::size_t order_;
  std::size_t rows_;
  std::size_t columns_;
  std::size_t stride_;
  Pages a_;
  Pages b_;
  Pages c_;
  Pages packed_b_;
  Pages packed_a_;
};

}  // namespace

Work gemm_work(double order, double bytes_per_element) {
  return {3 * order * order * bytes_per_element, 2 * order * order * order};
}

std::vector<Row> run_gemm(const Run& run) {
  // By default each thread has about the same work, however many there are.
  const double order = std::floor(run.size.value_or(64 * std::round(24 * std::cbrt(run.cpus.size()))));
  run.require_memory(4 * 8 * (order + 48) * (order + 48));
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
