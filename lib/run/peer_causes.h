#pragma once

#include "run/causes.h"

/// What shows only beside other devices: a slow or idle card, a starved GPU, and peer traffic through the CPU.
namespace pciemon::run {

/// A port takes part in the run if it reaches this rate. It is idle below this share of what it, or its model, reaches.
inline constexpr double kLeastWorkingBytesPerSecond = 5e6;
inline constexpr double kIdleShareOfHighRate = 0.05;

/// The best that is known of a port's traffic: its figure, or else what those of its devices moved that count it.
PerDirection<Series> traffic_of(const Timeline& run, const analysis::Path& path);
/// The same for one of its links. If the cards without a count are all below it, it has what the others leave.
PerDirection<Series> traffic_of(const Timeline& run, const analysis::Path& path, const analysis::Hop& hop);

Explanation compare_with_peers(const Timeline& run, const Totals& totals);

}  // namespace pciemon::run
