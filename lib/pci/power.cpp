#include "pci/power.h"

namespace pciemon::pci {

PowerState read_power_state(const FileTree& sysfs, Address address) {
  const auto status = sysfs.read(sysfs_path(address) + "/power/runtime_status");
  const auto state = sysfs.read(sysfs_path(address) + "/power_state");
  if (status == "suspended" || status == "suspending") {
    if (!state || status == "suspending") return PowerState::kOffOrSuspended;
    return state == "D3cold" ? PowerState::kOff : PowerState::kSuspended;
  }
  if (state != "D3cold") return PowerState::kAwake;
  return status == "active" || status == "error" ? PowerState::kLost : PowerState::kOff;
}

bool is_suspended(const FileTree& sysfs, Address address) {
  return read_power_state(sysfs, address) != PowerState::kAwake;
}

// pci_config_pm_runtime_get() in drivers/pci/pci.c resumes the parent, and the function itself only from D3cold. So the
// root port of an empty slot, which rests in D3hot, can be read. Before Linux 5.11 sysfs does not tell the two apart.
bool config_read_would_wake(const FileTree& sysfs, const Function& function) {
  if (const auto above = function.parent ? function.parent : function.vmd; above && is_suspended(sysfs, *above))
    return true;
  const auto state = sysfs.read(sysfs_path(function.address) + "/power_state");
  return state ? *state == "D3cold" : is_suspended(sysfs, function.address);
}

}  // namespace pciemon::pci
