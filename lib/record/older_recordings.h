#pragma once

#include <nlohmann/json.hpp>
#include <set>

#include "run/step.h"

/// Formats 1 and 2 hold the channels and the devices' counts, and no figures. The paths of format 1 also have sentences
/// for faults, and do not say where a figure comes from.
namespace pciemon::record {

analysis::Path path_of_format1(nlohmann::json json);
/// Sets the source of such a path's figure by the series that the recording has.
analysis::Path with_source_from(const std::set<run::SeriesKey>& series, analysis::Path path);

/// A channel's column gives the series of its port's traffic. All of a device's columns give the same series.
std::optional<run::SeriesKey> series_of_older_column(std::string column);
/// Makes the figures of a step that has such series.
void add_figures(const run::Paths& paths, run::Step& step);

}  // namespace pciemon::record
