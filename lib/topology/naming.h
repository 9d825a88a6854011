#pragma once

#include <vector>

#include "model/port.h"
#include "topology/settings.h"

namespace pciemon::topology {

/// Names the ports, and sees to it that no two devices and no two ports have the same name. A configured name stays as
/// it is.
void name_ports(const Settings& settings, std::vector<Port>& ports);

}  // namespace pciemon::topology
