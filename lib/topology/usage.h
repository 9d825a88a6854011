#pragma once

#include "topology/machine.h"
#include "topology/settings.h"

namespace pciemon::topology {

/// Gives a port whose devices and links are known its name, and what "busy" means for it.
void apply_usage(const Settings& settings, Port& port);

/// "card0, card1", with at most `most` names and then "+2" for the rest. GPUs come first, then NICs, then drives.
std::string list_devices(std::vector<const pci::Device*> devices, std::size_t most);
std::string list_devices(const Port& port, std::size_t most);

/// The devices whose traffic crosses a link of the port.
std::vector<const pci::Device*> devices_below(const Machine& machine, const Port& port, const pci::Link& link);

}  // namespace pciemon::topology
