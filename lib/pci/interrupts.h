#pragma once

#include "host/file_tree.h"
#include "pci/address.h"

namespace pciemon::pci {

/// The share of a device's MSI vectors that are routed to a CPU outside `socket`. Absent if none is routed anywhere.
std::optional<double> read_remote_interrupts(const FileTree& sysfs, const FileTree& procfs, Address address,
                                             int socket);

}  // namespace pciemon::pci
