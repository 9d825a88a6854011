#pragma once

#include <string>
#include <vector>

#include "run/host_figures.h"

namespace pciemon::views {

/// A sentence for each socket and stack, with the figures that are known.
std::vector<std::string> host_lines(const run::HostFigures& host);

}  // namespace pciemon::views
