#pragma once

#include <set>

#include "run/causes.h"

/// The causes that show only beside other devices: an idle card, a starved GPU, and peer traffic through the CPU.
namespace pciemon::run {

/// A port takes part in the run if it reaches this rate. It is idle below this share of what it, or its model, reaches.
inline constexpr double kLeastWorkingBytesPerSecond = 5e6;
inline constexpr double kIdleShareOfHighRate = 0.05;

/// The best that is known of a port's traffic: its figure, or else what those of its devices moved that count it.
PerDirection<Series> traffic_of(const Timeline& run, const analysis::Path& path);
/// The same for one of its links. If the cards without a count are all below it, it has what the others leave.
PerDirection<Series> traffic_of(const Timeline& run, const analysis::Path& path, const analysis::Hop& hop);

/// `pausing` are the ports whose idleness has been explained.
std::vector<Cause> causes_among_peers(const Timeline& run, const Totals& totals, const std::set<std::string>& pausing);

}  // namespace pciemon::run
