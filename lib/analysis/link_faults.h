#pragma once

#include "model/machine.h"

namespace pciemon::analysis {

/// A healthy link has the odd correctable error. Any other kind has lost data. A view has only the count since the
/// boot, while the alert has history, and so judges the rise in 15 minutes.
inline constexpr std::uint64_t kHarmlessCorrectableErrorsSinceBoot = 100;
inline constexpr std::uint64_t kHarmlessCorrectableErrorsIn15Minutes = 10;

/// What is wrong with a port's links. Idle devices lower their speed, so a low speed is a fault only `under_load`.
std::vector<Problem> link_faults(const Machine& machine, const Port& port, bool under_load);

}  // namespace pciemon::analysis
