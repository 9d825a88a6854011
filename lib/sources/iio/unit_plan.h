#pragma once

#include <span>

#include "iio/counting_plan.h"
#include "iio/uncore.h"
#include "sampling/settings.h"

namespace pciemon::iio {

/// Every group that a stack may come to need. An event's encoding cannot be changed, and none can be opened once the
/// daemon has dropped its privilege, so a stack with slots also gets the groups for cards that may come later.
UnitPlan plan_unit(const Machine& machine, const Stack& stack, const sampling::Settings& settings);

/// The group for an event of the configuration, which has this event code.
PlannedGroup plan_custom_event(const Generation& generation, std::string name, unsigned code);

/// Whether the kernel can give each of these event codes a counter on which it counts.
bool fit_together(const Generation& generation, std::span<const unsigned> codes);

/// For each unit, the groups that are always on and those that are multiplexed, and how many wait in reserve.
std::string plan_text(const CountingPlan& plan);

}  // namespace pciemon::iio
