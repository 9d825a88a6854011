#include "model/port.h"

#include <fmt/format.h>

#include <algorithm>

namespace pciemon {

namespace {

std::optional<bool> agrees_with(const Port& port, const std::optional<MeasuredPlace>& place, bool is_stack_enough) {
  if (!place || port.mapping == Mapping::kUnknown) return std::nullopt;
  if (place->stack != port.stack || (place->part && place->part != port.part)) return false;
  return place->part || is_stack_enough ? std::optional(true) : std::nullopt;
}

}  // namespace

std::string_view to_string(PortKind kind) {
  constexpr std::array<std::string_view, 5> kNames{"root_port", "chipset", "accelerator", "unattributed", "root_bus"};
  return kNames.at(static_cast<std::size_t>(kind));
}

std::optional<bool> Port::probe_agrees() const { return agrees_with(*this, measured, false); }

std::optional<bool> Port::traffic_agrees() const { return agrees_with(*this, seen_in_traffic, stack_is_undivided); }

std::optional<bool> Port::load_agrees() const { return agrees_with(*this, seen_under_load, stack_is_undivided); }

Confirmation Port::confirmation() const {
  if (const auto agrees = load_agrees()) return *agrees ? Confirmation::kByLoad : Confirmation::kContradicted;
  if (probe_agrees() == false || traffic_agrees() == false) return Confirmation::kContradicted;
  if (probe_agrees() == true) return Confirmation::kByProbe;
  return traffic_agrees() == true ? Confirmation::kByTraffic : Confirmation::kNone;
}

bool Port::has_switch() const {
  return kind == PortKind::kRootPort && std::ranges::any_of(links, &pci::Link::shares_port);
}

std::optional<pci::DeviceClass> Port::device_class() const {
  if (devices.empty()) return std::nullopt;
  return std::ranges::min_element(devices, {}, &pci::Device::device_class)->device_class;
}

const pci::Link* Port::slowest_hop() const { return kind == PortKind::kRootPort ? pci::slowest_hop(links) : nullptr; }

std::optional<double> Port::capacity() const {
  const pci::Link* hop = slowest_hop();
  return hop != nullptr ? hop->capacity() : std::nullopt;
}

std::optional<double> Port::line_rate() const {
  const pci::Link* hop = pci::slowest_hop(links, [](const pci::Link& link) { return link.current.line_rate(); });
  return kind == PortKind::kRootPort && hop != nullptr ? hop->current.line_rate() : std::nullopt;
}

double Port::ceiling() const {
  if (kind != PortKind::kRootPort || links.empty() || links.front().inside_chip) return kMostBytesPerSecondOfAnyPort;
  const pci::Link& top = links.front();
  return top.possible().line_rate().value_or(top.upper_max.line_rate().value_or(kMostBytesPerSecondOfAnyPort));
}

double Port::ceiling_of(const pci::Device& device) const {
  const auto link = std::ranges::find(links, device.link, &pci::Link::lower);
  return (link != links.end() ? link->possible().line_rate() : std::nullopt).value_or(kMostBytesPerSecondOfAnyPort);
}

std::string list_devices(std::vector<const pci::Device*> devices, std::size_t most) {
  std::ranges::stable_sort(devices, {}, &pci::Device::device_class);
  // A GPU's audio function and a switch's management port are not worth a name.
  if (std::ranges::any_of(devices, &pci::Device::moves_data))
    std::erase_if(devices, [](const pci::Device* device) { return !device->moves_data() && !device->counts_itself(); });
  std::vector<std::string> names;
  for (const pci::Device* device : devices) {
    if (names.size() < most && std::ranges::count(names, device->name()) == 0) names.push_back(device->name());
  }
  const std::size_t others = devices.size() - names.size();
  return join(names, ", ") + (others > 0 ? fmt::format(" +{}", others) : "");
}

std::vector<const pci::Device*> devices_of(const Port& port) {
  std::vector<const pci::Device*> devices;
  devices.reserve(port.devices.size());
  for (const pci::Device& device : port.devices) devices.push_back(&device);
  return devices;
}

std::string list_devices(const Port& port, std::size_t most) { return list_devices(devices_of(port), most); }

}  // namespace pciemon
