#include "topology/ports.h"

#include <fmt/format.h>

#include <algorithm>

namespace pciemon::topology {

bool only_holds_registers(const pci::Function& function) {
  constexpr unsigned kBridgeBaseClass = 0x06;
  if (function.is_bridge() || classify(function) != pci::DeviceClass::kOther) return false;
  return !function.vendor_id || function.vendor_id == pci::kVendorIntel || function.vendor_id == pci::kVendorAmd ||
         function.class_id.value_or(0) >> 8U == kBridgeBaseClass;
}

void attach(Port& port, const pci::Tree& tree, const pci::Function& top) {
  if (top.is_bridge()) port.bridges.push_back(top.address);
  for (const auto* endpoint : pci::endpoints_below(tree, top)) port.endpoints.push_back(endpoint->address);
}

Port port_on_the_root_bus(const pci::Function& device) {
  return {.id = to_string(device.address),
          .kind = PortKind::kRootBus,
          .address = device.address,
          .endpoints = {device.address}};
}

Port& port_without_a_channel(Machine& machine, pci::Bus bus, PortKind kind) {
  const std::string id = fmt::format("{}/{}", to_string(bus), to_string(kind));
  const auto known = std::ranges::find(machine.ports, id, &Port::id);
  return known != machine.ports.end() ? *known : machine.ports.emplace_back(Port{.id = id, .kind = kind});
}

std::size_t add_port_of_a_place(Machine& machine, Port port, const StackId& stack, std::optional<int> part) {
  port.id = name_of_place(stack, part);
  port.stack = stack;
  port.part = part;
  machine.ports.push_back(std::move(port));
  return machine.ports.size() - 1;
}

}  // namespace pciemon::topology
