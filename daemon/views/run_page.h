#pragma once

#include "views/run_report.h"

namespace pciemon::views {

/// One HTML page that holds its data and its scripts, and loads nothing.
std::string run_page(const std::vector<RunReport>& reports);

}  // namespace pciemon::views
