#pragma once

#include <set>

#include "run/timeline.h"

/// What a reader of a report must know about its figures and its links, whatever held the run back.
namespace pciemon::run {

std::string rate_text(double bytes_per_second);

/// The faults of each port, the latest first. A degraded link whose label is among the `explained` is left out.
std::vector<std::string> remarks_on_faults(const Timeline& run, const Totals& totals,
                                           const std::set<std::string>& explained);

/// What is left out of the figures, where they come from, and how far they are trusted.
std::vector<std::string> remarks_on_figures(const Timeline& run, const Totals& totals);

}  // namespace pciemon::run
