#pragma once

#include <random>

#include "host/clock.h"
#include "iio/schedule/cycle.h"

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

struct Slice {
  GroupSet groups;
  TimePoint until;
  Duration slack{};  ///< It may run this much longer, if that saves a wake-up.
};

/// Decides which groups of one unit run next. It touches no counter, and keeps no queue beyond the present cycle.
class Scheduler {
 public:
  Scheduler(SharedTicks& ticks, TimePoint start);

  /// To be called when the last slice has ended, or the demand has changed.
  Slice next(const UnitPlan& plan, const Demand& demand, TimePoint now);
  [[nodiscard]] bool has_checks_to_do() const { return checks_done_ < cycle_.checks.size(); }
  void note_new_demand() { has_new_demand_ = true; }

  enum class Way { kClear, kChecksAreDue, kChecksAreRunning };

  /// A run was announced at `asked_at`. Does the checks before it starts, and puts the next off as long as possible.
  Way clear_the_way(TimePoint asked_at, TimePoint now);

 private:
  SharedTicks* ticks_;
  unsigned cycle_number_ = 0;
  TimePoint cycle_began_;
  TimePoint cycle_ends_;
  TimePoint clear_from_;  ///< When the gap that the last checks left in the watch has been closed.
  bool has_new_demand_ = true;
  Cycle cycle_;
  std::size_t checks_done_ = 0;
  std::size_t turns_done_ = 0;
};

}  // namespace pciemon::schedule
