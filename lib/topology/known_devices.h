#pragma once

#include <vector>

#include "model/known_device.h"
#include "model/machine.h"

namespace pciemon::topology {

/// For each of the `expected` devices, the index of the one among `present` that stands for it, if there is one.
/// Firmware numbers the buses anew when a card comes or goes, and a card may be moved or replaced.
std::vector<std::optional<std::size_t>> find_successors(const std::vector<KnownDevice>& expected,
                                                        const std::vector<KnownDevice>& present);

/// The devices of these ports, followed by those of `known` that have no successor, marked as missing. Devices without
/// a link are left out: those of a virtual machine come and go by design.
std::vector<KnownDevice> take_stock(const std::vector<KnownDevice>& known, const Machine& machine);

}  // namespace pciemon::topology
