#pragma once

#include "model/machine.h"

namespace pciemon::views {

/// The tree from socket through stack, part, root port and switch to device.
std::string topology_text(const Machine& machine, bool simulated);
std::string topology_json(const Machine& machine, bool simulated);

}  // namespace pciemon::views
