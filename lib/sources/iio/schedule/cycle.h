#pragma once

#include "iio/schedule/demand.h"
#include "iio/schedule/group_set.h"

namespace pciemon::schedule {

/// What a unit does for about a third of a second: a few short checks, and then its round, again and again.
struct Cycle {
  std::vector<GroupSet> checks{};
  /// Each member runs for one turn. A round of one member needs no switching at all, which is the usual case.
  std::vector<GroupSet> round;
  /// The checks that follow at once if the guard of a resting stack finds traffic.
  std::vector<GroupSet> checks_on_waking{};
  /// Checks must come at random moments. A cycle that none follows can end at a wake-up that happens anyway.
  bool is_followed_by_checks = true;
  bool is_like_all_others = false;  ///< Every later cycle would be the same, so this one need not end.
};

/// Cycles differ by their `number`, so that checks with different periods are spread over them.
Cycle plan_cycle(const UnitPlan& plan, const Demand& demand, unsigned number);

/// The plan, with each group marked as always on, multiplexed or in reserve under this demand.
UnitPlan with_uses(UnitPlan plan, const Demand& demand);

}  // namespace pciemon::schedule
