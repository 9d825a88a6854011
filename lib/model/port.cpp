#include "model/port.h"

#include <fmt/core.h>

#include <algorithm>

namespace pciemon {

std::string_view to_string(PortKind kind) {
  constexpr std::array<std::string_view, 4> kNames{"root_port", "chipset", "accelerator", "unattributed"};
  return kNames.at(static_cast<std::size_t>(kind));
}

Confirmation Port::confirmation() const {
  if (!measured || mapping == Mapping::kUnknown) return Confirmation::kNone;
  if (measured->stack != stack || (measured->part && measured->part != part)) return Confirmation::kContradicted;
  return measured->part ? Confirmation::kByProbe : Confirmation::kNone;
}

const pci::Link* Port::slowest_hop() const { return kind == PortKind::kRootPort ? pci::slowest_hop(links) : nullptr; }

std::optional<double> Port::capacity() const {
  const pci::Link* hop = slowest_hop();
  return hop != nullptr ? hop->capacity() : std::nullopt;
}

std::optional<double> Port::line_rate() const {
  return kind == PortKind::kRootPort ? pci::current_line_rate(links) : std::nullopt;
}

double Port::ceiling() const {
  constexpr double kTwiceGen6x16 = 256e9;
  if (kind != PortKind::kRootPort || links.empty()) return kTwiceGen6x16;
  const pci::Link& top = links.front();
  return top.possible().line_rate().value_or(top.upper_max.line_rate().value_or(kTwiceGen6x16));
}

std::string list_devices(std::vector<const pci::Device*> devices, std::size_t most) {
  std::ranges::stable_sort(devices, {}, &pci::Device::device_class);
  std::vector<std::string> names;
  std::size_t others = 0;
  for (const pci::Device* device : devices) {
    if (names.size() < most && std::ranges::count(names, device->name()) == 0) {
      names.push_back(device->name());
    } else {
      ++others;
    }
  }
  return join(names, ", ") + (others > 0 ? fmt::format(" +{}", others) : "");
}

std::string list_devices(const Port& port, std::size_t most) {
  std::vector<const pci::Device*> devices;
  devices.reserve(port.devices.size());
  for (const pci::Device& device : port.devices) devices.push_back(&device);
  return list_devices(std::move(devices), most);
}

}  // namespace pciemon
