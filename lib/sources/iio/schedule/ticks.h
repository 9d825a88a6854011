#pragma once

#include <random>

#include "host/clock.h"

namespace pciemon::schedule {

/// Moments at random distances, so that no period of a workload stays in step with them. All stacks switch on the same
/// ticks, which costs one wake-up however many stacks there are.
class Ticks {
 public:
  /// A distance differs from `mean` by at most the share `spread`, before the slow drift.
  Ticks(Duration mean, double spread, double drift, std::uint64_t seed)
      : mean_(mean), spread_(spread), drift_(drift), random_(seed) {}

  /// The first tick after `now`.
  TimePoint after(TimePoint now);
  void set_mean(Duration mean) { mean_ = mean; }

 private:
  Duration mean_;
  double spread_;
  double drift_;
  std::mt19937_64 random_;
  double pace_ = 1;
  TimePoint next_;
};

/// The two series of ticks that the schedulers of a machine share.
struct SharedTicks {
  SharedTicks(Duration turn, std::uint64_t seed);

  Ticks cycles;
  Ticks turns;
};

}  // namespace pciemon::schedule
