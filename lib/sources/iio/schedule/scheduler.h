#pragma once

#include "iio/schedule/cycle.h"
#include "iio/schedule/ticks.h"

namespace pciemon::schedule {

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

  /// Has the checks done before a run that was announced at this time, and then stays away for the longest cycle.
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
