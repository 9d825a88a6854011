#pragma once

#include "iio/uncore.h"
#include "topology/stack_map.h"

namespace pciemon::iio {

/// From Sapphire Rapids on this needs CAP_SYS_ADMIN, so the daemon calls it once, before it drops its privilege.
topology::StackBuses read_stack_buses(const FileTree& sysfs, const Uncore& uncore, const pci::Tree& tree);

}  // namespace pciemon::iio
