#pragma once

#include "iio/schedule/demand.h"

namespace pciemon::schedule {

/// Groups that run at the same time, as indices into UnitPlan::groups.
using GroupSet = std::vector<std::size_t>;

/// What a unit does for about a third of a second: a few short checks, and then its round, again and again.
struct Cycle {
  std::vector<GroupSet> checks;
  /// Each member runs for one turn. A round of one member needs no switching at all, which is the usual case.
  std::vector<GroupSet> round;

  bool operator==(const Cycle&) const = default;
};

/// Cycles differ by their `number`, so that checks with different periods are spread over them.
Cycle plan_cycle(const UnitPlan& plan, const Demand& demand, unsigned number);

/// The plan, with each group marked as always on, multiplexed or in reserve under this demand.
UnitPlan with_uses(UnitPlan plan, const Demand& demand);

}  // namespace pciemon::schedule
