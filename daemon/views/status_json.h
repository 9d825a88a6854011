#pragma once

#include "analysis/status.h"

/// The body of /api/status, which the daemon writes, and `top` and the status page read.
namespace pciemon::views {

std::string status_to_json(const analysis::Status& status);

/// Throws Error. All text comes out printable, whoever sent it.
analysis::Status status_from_json(const std::string& text);

}  // namespace pciemon::views
