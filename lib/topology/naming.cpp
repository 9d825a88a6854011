#include <algorithm>
#include <map>

#include "topology/survey_steps.h"

namespace pciemon::topology {
namespace {

std::string short_address(pci::Address address) {
  constexpr std::size_t kDomainLength = 5;
  return to_string(address).substr(address.bus.domain == 0 ? kDomainLength : 0);
}

void tell_devices_apart(std::vector<Port>& ports) {
  std::map<std::string, std::vector<pci::Device*>> by_name;
  for (Port& port : ports) {
    for (pci::Device& device : port.devices) by_name[device.name()].push_back(&device);
  }
  for (const auto& entry : by_name) {
    const std::vector<pci::Device*>& namesakes = entry.second;
    if (namesakes.size() == 1) continue;
    for (pci::Device* device : namesakes) {
      const bool has_own_slot =
          !device->slot.empty() && std::ranges::count(namesakes, device->slot, &pci::Device::slot) == 1;
      device->told_apart_by = has_own_slot ? "slot " + device->slot : short_address(device->address);
    }
  }
}

std::string name_of_integrated(const std::vector<Port>& ports, const Port& port) {
  std::string kind(to_string(port.kind));
  if (std::ranges::count(ports, port.kind, &Port::kind) == 1) return kind;
  return port.devices.empty() ? port.id : short_address(port.devices.front().address) + " " + kind;
}

}  // namespace

void name_ports(const Settings& settings, std::vector<Port>& ports) {
  tell_devices_apart(ports);
  for (Port& port : ports) {
    if (port.kind == PortKind::kUnattributed) {
      port.name = port.id;
    } else if (port.kind == PortKind::kChipset || port.kind == PortKind::kAccelerator) {
      port.name = name_of_integrated(ports, port);
    } else {
      const bool is_configured = port.kind == PortKind::kRootPort && settings.ports.contains(port.address.value());
      port.name = is_configured ? settings.ports.at(*port.address).name : "";
      if (port.name.empty()) port.name = list_devices(port, 2);
    }
  }
}

}  // namespace pciemon::topology
