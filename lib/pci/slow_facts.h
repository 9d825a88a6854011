#pragma once

#include "pci/device.h"

/// What is costly to read of a device, and seldom changes.
namespace pciemon::pci {

/// The bytes a second that a network function's cables carry in one direction, and 0 if it has no carrier. Absent if
/// its driver does not say. A driver may ask its firmware for this, so read it seldom.
std::optional<double> read_wire_speed(const FileTree& sysfs, const Device& device);

/// The share of a device's MSI vectors that are routed to a CPU outside `socket`. Absent if none is routed anywhere.
std::optional<double> read_remote_interrupts(const FileTree& sysfs, const FileTree& procfs, Address address,
                                             int socket);

/// "strict", "lazy", "passthrough", "VFIO" or "off". Empty if sysfs does not say.
std::string_view read_iommu_mode(const FileTree& sysfs, Address address);

}  // namespace pciemon::pci
