#include "iio/schedule/ticks.h"

#include "iio/schedule/tuning.h"

namespace pciemon::schedule {

// The noise of single ticks averages out over a round of eight turns, so a pace that lasts several ticks varies too.
TimePoint Ticks::after(TimePoint now) {
  if (now < next_) return next_;
  std::uniform_real_distribution<double> signed_unit(-1, 1);
  if (std::bernoulli_distribution(1.0 / 8)(random_)) pace_ = 1 + drift_ * signed_unit(random_);
  return next_ = now + from_seconds(to_seconds(mean_) * pace_ * (1 + spread_ * signed_unit(random_)));
}

SharedTicks::SharedTicks(Duration turn, std::uint64_t seed)
    : cycles(kCycle, 0.15, 0, seed), turns(turn, 0.4, 0.3, ~seed) {}

}  // namespace pciemon::schedule
