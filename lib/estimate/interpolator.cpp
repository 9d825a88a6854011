#include "estimate/interpolator.h"

#include <algorithm>
#include <utility>

namespace pciemon::estimate {
namespace {

// The kernel takes a time and a count some microseconds apart, so a shorter observation has no rate of its own.
constexpr Duration kShortestRate = std::chrono::microseconds(500);

}  // namespace

void Interpolator::observe(Progress seen) {
  total_ = total_ + seen;
  observed_ += seen;
  too_short_for_a_rate_ = too_short_for_a_rate_ + seen;
  if (too_short_for_a_rate_.time < kShortestRate) return;
  const Progress after = std::exchange(too_short_for_a_rate_, {});
  // A rival that shares the counters evenly leaves a gap as long as the observation, however long that is.
  if (gap_ > std::max(kLongestGap, 4 * after.time)) leave_out_gap();
  // Two clocks can make a gap slightly negative, which the next one makes up for.
  if (gap_ > Duration::zero()) {
    const double rate = (last_rate_.value_or(after.rate()) + after.rate()) / 2;
    total_ = total_ + Progress{rate * to_seconds(gap_), gap_};
    gap_ = {};
  }
  last_rate_ = after.rate();
}

void Interpolator::stop() {
  if (!last_rate_ || gap_ > kLongestGap) return;
  total_ = total_ + Progress{*last_rate_ * to_seconds(gap_), gap_};
  gap_ = {};
  last_rate_ = 0;
}

void Interpolator::leave_out_gap() {
  left_out_ += std::max(std::exchange(gap_, {}), Duration::zero());
  last_rate_.reset();
}

std::optional<double> RateWindow::advance(Progress total, TimePoint now) {
  if (total.time - mark_.time >= kShortestRate) {
    rate_ = std::max((total - mark_).rate(), 0.0);
    mark_ = total;
    marked_at_ = now;
  } else if (now - marked_at_ > Interpolator::kLongestGap) {
    rate_.reset();
  }
  return rate_;
}

}  // namespace pciemon::estimate
