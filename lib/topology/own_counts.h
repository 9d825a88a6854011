#pragma once

#include "model/machine.h"

namespace pciemon::topology {

/// The one place that decides whether a device's own count is all the traffic of its link. It is if the count suits
/// the device's role, belongs to this link alone, and the kernel lists no other way for the device to move data.
/// `other_ways` come from pci::list_other_ways().
void judge_own_counts(const FileTree& sysfs, const pci::ClassDevicesByFunction& other_ways,
                      const std::set<pci::Address>& counted_gpus, Machine& machine);

}  // namespace pciemon::topology
