#pragma once

#include "host/json.h"
#include "verify/trial.h"

/// The raw counts of `verify`, as its report holds them.
namespace pciemon::record {

Json trials_to_json(const std::vector<verify::Trial>& trials);

/// Throws Error, or an exception of the JSON library. All text comes out printable.
std::vector<verify::Trial> trials_from(const nlohmann::json& written);

}  // namespace pciemon::record
