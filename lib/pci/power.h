#pragma once

#include "pci/tree.h"

/// Runtime power management. Some sysfs reads wake a device, and a monitor must not keep devices awake.
namespace pciemon::pci {

enum class PowerState {
  kAwake,
  kSuspended,       ///< In D3hot. Its link stays trained.
  kOff,             ///< Put into D3cold, which takes its link down.
  kOffOrSuspended,  ///< On its way to either, or before Linux 5.11, whose sysfs does not say which.
  kLost,            ///< Nobody suspended it. The kernel records D3cold for a function whose registers read all ones.
};

PowerState read_power_state(const FileTree& sysfs, Address address);

/// Whether the function is in a low-power state, or on its way there.
bool is_suspended(const FileTree& sysfs, Address address);

/// Whether reading the function's `config` file would wake it, or the device above it.
bool config_read_would_wake(const FileTree& sysfs, const Function& function);

}  // namespace pciemon::pci
