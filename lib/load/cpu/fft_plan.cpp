#include "load/cpu/fft_plan.h"

#include <fmt/format.h>

#include <bit>
#include <numbers>

#include "host/error.h"

namespace pciemon::load {
namespace {

Complex root_of_unity(std::size_t power, std::size_t n) {
  return std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(power) / static_cast<double>(n));
}

template <typename Visit>
void for_each_fft_length(std::size_t most, Visit visit) {
  for (std::size_t fives = 1; fives <= most; fives *= 5) {
    for (std::size_t threes = fives; threes <= most; threes *= 3) {
      for (std::size_t length = threes; length <= most; length *= 2) visit(length);
    }
  }
}

std::size_t choose_rows(std::size_t length) {
  if (!is_fft_length(length)) {
    throw Error(fmt::format("cannot transform {} points: the length must be 2^a 3^b 5^c", length));
  }
  // The squarest split, unless one that is nearly as square gives whole vectors and cache lines.
  std::size_t best = 1;
  const auto cost = [&](std::size_t rows) {
    return std::max(rows, length / rows) * (rows % 8 == 0 ? 2 : 3) * (length / rows % 4 == 0 ? 4 : 5);
  };
  for_each_fft_length(length, [&](std::size_t rows) {
    if (length % rows == 0 && cost(rows) < cost(best)) best = rows;
  });
  return best;
}

}  // namespace

bool is_fft_length(std::size_t length) {
  for (const std::size_t prime : {2U, 3U, 5U}) {
    while (length > 0 && length % prime == 0) length /= prime;
  }
  return length == 1;
}

std::pair<std::size_t, std::size_t> nearest_fft_lengths(std::size_t length) {
  std::size_t below = 1;
  std::size_t above = 2 * length + 1;
  for_each_fft_length(above, [&](std::size_t other) {
    other < length ? below = std::max(below, other) : above = std::min(above, other);
  });
  return {below, above};
}

ShortFft::ShortFft(std::size_t points) : length(points), position(points) {
  std::size_t rest = length;
  for (const std::size_t radix : {5U, 3U, 4U, 2U}) {
    for (; rest % radix == 0; rest /= radix) {
      Stage& stage = stages.emplace_back(Stage{radix, rest / radix, {}});
      for (std::size_t butterfly = 0; butterfly < stage.span; ++butterfly) {
        for (std::size_t leg = 1; leg < radix; ++leg) stage.twiddles.push_back(root_of_unity(butterfly * leg, rest));
      }
    }
  }
  for (std::size_t frequency = 0; frequency < length; ++frequency) {
    std::size_t digits = frequency;
    for (const Stage& stage : stages) {
      position[frequency] += static_cast<std::uint32_t>(digits % stage.radix * stage.span);
      digits /= stage.radix;
    }
  }
}

Roots::Roots(std::size_t n) : n_(n), shift_(static_cast<unsigned>(std::bit_width(n)) / 2) {
  for (std::size_t power = 0; power < std::size_t{1} << shift_; ++power) fine_.push_back(root_of_unity(power, n));
  for (std::size_t power = 0; power < n; power += fine_.size()) coarse_.push_back(root_of_unity(power, n));
}

Complex Roots::operator()(std::size_t power) const {
  if (power >= n_) power %= n_;
  return coarse_[power >> shift_] * fine_[power & (fine_.size() - 1)];
}

FftPlan::FftPlan(std::size_t points)
    : length(points), first(choose_rows(points)), second(points / first.length), roots(points) {}

}  // namespace pciemon::load
