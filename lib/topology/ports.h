#pragma once

#include "model/machine.h"

/// The kinds of port that every PortFinder makes.
namespace pciemon::topology {

/// Whether a function on a root bus only holds registers of the CPU or the board, such as those of a memory controller.
bool only_holds_registers(const pci::Function& function);

/// Gives the port a function of a root bus, and all below it.
void attach(Port& port, const pci::Tree& tree, const pci::Function& top);

Port port_on_the_root_bus(const pci::Function& device);

/// The port of the chipset or the accelerators of a root bus, for when they have no channel. The first call adds it.
Port& port_without_a_channel(Machine& machine, pci::Bus bus, PortKind kind);

/// Adds a port that goes by the name of its place. Returns its index.
std::size_t add_port_of_a_place(Machine& machine, Port port, const StackId& stack, std::optional<int> part);

}  // namespace pciemon::topology
