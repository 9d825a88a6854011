#pragma once

#include "pci/device.h"

namespace pciemon::pci {

/// The bytes a second that a network function's cables carry in one direction, and 0 if it has no carrier. Absent if
/// its driver does not say. A driver may ask its firmware for this, so read it seldom.
std::optional<double> read_wire_speed(const FileTree& sysfs, const Device& device);

}  // namespace pciemon::pci
