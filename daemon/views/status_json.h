#pragma once

#include "analysis/status.h"
#include "host/json.h"

namespace pciemon::analysis {
void to_json(nlohmann::json& json, const PortStatus& port);
void from_json(const nlohmann::json& json, PortStatus& port);
}  // namespace pciemon::analysis

/// The body of /api/status, which the daemon writes, and `top` and the status page read.
namespace pciemon::views {

std::string status_to_json(const analysis::Status& status);

/// Throws Error. All text comes out printable, whoever sent it.
analysis::Status status_from_json(const std::string& text);

}  // namespace pciemon::views
