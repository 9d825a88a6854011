#pragma once

#include <map>
#include <string>

#include "iio/uncore.h"
#include "pci/tree.h"

namespace pciemon::iio {

struct StackOfBus {
  StackId stack;
  Mapping mapping = Mapping::kUnknown;
};

struct StackBuses {
  std::map<pci::Bus, StackOfBus> by_root_bus;
  std::string why_unknown;  ///< If some or all root buses could not be found.
};

/// From Sapphire Rapids on this needs CAP_SYS_ADMIN, so the daemon calls it once, before it drops its privilege.
StackBuses read_stack_buses(const FileTree& sysfs, const Uncore& uncore, const pci::Tree& tree);

}  // namespace pciemon::iio
