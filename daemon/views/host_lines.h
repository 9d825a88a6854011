#pragma once

#include <string>
#include <vector>

#include "analysis/host_figures.h"

namespace pciemon::views {

/// A sentence for each socket and stack, with the figures that are known.
std::vector<std::string> host_lines(const analysis::HostFigures& host);

}  // namespace pciemon::views
