#pragma once

#include "iio/counting_plan.h"

namespace pciemon::iio {

/// For each unit, the groups that are always on and those that are multiplexed, and how many wait in reserve.
std::string plan_text(const CountingPlan& plan);

}  // namespace pciemon::iio
