#pragma once

#include <set>

#include "host/json.h"
#include "run/step.h"

/// Reads recordings of format 1, whose paths have sentences for faults, and do not say where a figure comes from.
namespace pciemon::record {

analysis::Path path_of_format1(nlohmann::json json);

/// Sets the source of the path's figure by the series that the recording has.
analysis::Path with_source_from(const std::set<std::string>& series, analysis::Path path);

}  // namespace pciemon::record
