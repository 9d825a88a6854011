#pragma once

#include "pci/tree.h"

/// Runtime power management. Some sysfs reads wake a device, and a monitor must not keep devices awake.
namespace pciemon::pci {

/// Whether the function is in a low-power state, or on its way there.
bool is_suspended(const FileTree& sysfs, Address address);

/// Whether reading the function's `config` file would wake it, or the device above it.
bool config_read_would_wake(const FileTree& sysfs, const Function& function);

}  // namespace pciemon::pci
