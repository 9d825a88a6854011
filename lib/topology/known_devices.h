#pragma once

#include <vector>

#include "model/known_device.h"
#include "model/machine.h"

namespace pciemon::topology {

/// For each of the `expected` devices, the index of the one among `present` that stands for it, if there is one.
/// Firmware numbers the buses anew when a card comes or goes, and a card may be moved or replaced.
std::vector<std::optional<std::size_t>> find_successors(const std::vector<KnownDevice>& expected,
                                                        const std::vector<KnownDevice>& present);

/// The devices of the machine, followed by those of `known` that have no successor, marked as missing. Those that come
/// and go by design are left out. A device that no longer says who it is gets its model and serial number back.
std::vector<KnownDevice> take_stock(const std::vector<KnownDevice>& known, Machine& machine, std::time_t now);

}  // namespace pciemon::topology
