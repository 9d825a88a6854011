#pragma once

#include "fabric/fabric.h"
#include "topology/stack_map.h"

namespace pciemon::fabric {

/// To which root complex the fabric routes each root bus. It needs CAP_SYS_ADMIN, so the daemon calls it only once.
topology::StackBuses read_bus_ranges(const FileTree& sysfs, const Generation& generation, const pci::Tree& tree);

/// It holds also while the second socket's CPUs are offline.
bool has_two_sockets(const pci::Tree& tree);

}  // namespace pciemon::fabric
