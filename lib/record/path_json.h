#pragma once

#include "analysis/path.h"
#include "host/json.h"

/// A port's path as a recording stores it, and as the daemon sends it. The names of the fields are part of the format.
namespace pciemon::analysis {

void to_json(nlohmann::json& json, const Path& path);
void from_json(const nlohmann::json& json, Path& path);

}  // namespace pciemon::analysis
