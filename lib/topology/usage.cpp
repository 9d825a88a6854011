#include "topology/usage.h"

#include <algorithm>

namespace pciemon::topology {
namespace {

std::optional<double> in_bytes_per_second(const BusyThreshold& threshold, const Port& port) {
  if (!threshold.is_share || threshold.value == 0) return threshold.value;
  // A link that has slept ever since the start has no known capacity. Its root port's best is the nearest thing.
  auto capacity = port.capacity();
  if (!capacity && !port.links.empty()) capacity = port.links.front().upper_max.line_rate();
  return capacity ? std::optional(threshold.value * *capacity) : std::nullopt;
}

// A port is busy when it would be for any of its devices, apart from the board's own that share it with a card.
std::optional<double> busy_threshold(const Settings& settings, const Port& port) {
  const bool has_card = std::ranges::any_of(
      port.devices, [](const pci::Device& device) { return device.device_class != pci::DeviceClass::kManagement; });
  std::optional<double> least;
  for (const pci::Device& device : port.devices) {
    if (has_card && device.device_class == pci::DeviceClass::kManagement) continue;
    const auto own = settings.busy_by_class.find(device.device_class);
    const auto rate = in_bytes_per_second(own != settings.busy_by_class.end() ? own->second : settings.busy, port);
    if (rate && (!least || rate < least)) least = rate;
  }
  return least;
}

}  // namespace

void apply_usage(const Settings& settings, Port& port) {
  if (port.kind != PortKind::kRootPort) return;
  const auto entry = settings.ports.find(port.address.value());
  const PortSettings own = entry != settings.ports.end() ? entry->second : PortSettings{};
  port.spare = own.spare;
  port.busy_bytes_per_second = own.busy ? in_bytes_per_second(*own.busy, port) : busy_threshold(settings, port);
}

}  // namespace pciemon::topology
