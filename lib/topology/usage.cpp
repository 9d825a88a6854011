#include <fnmatch.h>

#include <algorithm>

#include "topology/survey_steps.h"

namespace pciemon::topology {
namespace {

using Devices = std::vector<const pci::Device*>;

bool matches(const DeviceMatch& match, const pci::Device& device) {
  const auto is_called_so = [&](const pci::KernelName& named) {
    return ::fnmatch(match.name.c_str(), named.name.c_str(), FNM_CASEFOLD) == 0;
  };
  return (!match.vendor_id || (device.id && device.id->first == match.vendor_id)) &&
         (!match.device_id || (device.id && device.id->second == match.device_id)) &&
         (match.slot.empty() || pci::is_same_slot(match.slot, device.slot)) &&
         (match.name.empty() || std::ranges::any_of(device.kernel_names, is_called_so));
}

DeviceSettings settings_of(const Settings& settings, const pci::Device& device) {
  DeviceSettings merged;
  for (const DeviceSettings& entry : settings.devices) {
    if (!matches(entry.match, device)) continue;
    if (entry.busy) merged.busy = entry.busy;
    if (entry.spare) merged.spare = entry.spare;
    if (entry.lanes) merged.lanes = entry.lanes;
    if (entry.gigatransfers) merged.gigatransfers = entry.gigatransfers;
  }
  return merged;
}

// Those of the devices whose traffic is looked for. A GPU's audio function and a switch's management port are not.
Devices working_ones(Devices devices) {
  const auto erase_unless_all = [&](auto is_minor) {
    if (!std::ranges::all_of(devices, is_minor)) std::erase_if(devices, is_minor);
  };
  erase_unless_all([](const pci::Device* device) { return !carries_payload(device->device_class); });
  erase_unless_all([](const pci::Device* device) { return device->device_class == pci::DeviceClass::kOther; });
  return devices;
}

bool are_spares(const Settings& settings, const Devices& devices) {
  return !devices.empty() && std::ranges::all_of(devices, [&](const pci::Device* device) {
    return settings_of(settings, *device).spare == true;
  });
}

std::optional<double> wire_speed_of(const Devices& devices) {
  std::optional<double> sum;
  for (const pci::Device* device : devices) {
    if (!device->wire_bytes_per_second) return std::nullopt;
    sum = sum.value_or(0) + *device->wire_bytes_per_second;
  }
  return sum;
}

// What a threshold's share is taken of. A network card cannot move more than its cables do.
std::optional<double> reachable_rate(std::optional<double> capacity, std::optional<double> wire) {
  if (!(wire > 0)) return capacity;
  return capacity ? std::min(capacity, wire) : wire;
}

// A link that has rested ever since the start has no known capacity. Its port's best is the nearest thing.
std::optional<double> capacity_or_best(std::optional<double> capacity, const pci::Link& link) {
  return capacity || link.inside_chip ? capacity : link.upper_max.line_rate();
}

std::optional<double> in_bytes_per_second(const BusyThreshold& threshold, std::optional<double> reachable) {
  if (!threshold.is_share || threshold.value == 0) return threshold.value;
  return reachable ? std::optional(threshold.value * *reachable) : std::nullopt;
}

// Several devices are busy when any of them would be.
std::optional<double> busy_threshold(const Settings& settings, const Devices& devices,
                                     std::optional<double> reachable) {
  std::optional<double> least;
  for (const pci::Device* device : devices) {
    const auto of_class = settings.busy_by_class.find(device->device_class);
    const BusyThreshold general = of_class != settings.busy_by_class.end() ? of_class->second : settings.busy;
    const auto rate = in_bytes_per_second(settings_of(settings, *device).busy.value_or(general), reachable);
    if (rate && (!least || rate < least)) least = rate;
  }
  return least;
}

// Firmware can hold a slot below the speed that its port reports.
void hold_to(std::optional<double> gigatransfers, pci::Link& link) {
  if (gigatransfers && gigatransfers < link.upper_max.gigatransfers) link.upper_max.gigatransfers = gigatransfers;
}

void apply_to_link(const Settings& settings, const Port& port, pci::Link& link) {
  Devices on_link = devices_of(port);
  std::erase_if(on_link, [&](const pci::Device* device) { return device->link != link.lower; });
  const Devices devices = working_ones(std::move(on_link));
  for (const pci::Device* device : devices) {
    const DeviceSettings of_device = settings_of(settings, *device);
    link.configured_lanes = std::max(link.configured_lanes, of_device.lanes);
    hold_to(of_device.gigatransfers, link);
  }
  link.wire_bytes_per_second = wire_speed_of(devices);
  if (!link.shares_port() || port.spare || are_spares(settings, devices)) return;
  link.busy_bytes_per_second = busy_threshold(
      settings, devices, reachable_rate(capacity_or_best(link.capacity(), link), link.wire_bytes_per_second));
}

}  // namespace

void apply_usage(const Settings& settings, Port& port) {
  const auto entry = port.address ? settings.ports.find(*port.address) : settings.ports.end();
  const PortSettings own = entry != settings.ports.end() ? entry->second : PortSettings{};
  const Devices devices = working_ones(devices_of(port));
  port.spare = own.spare || are_spares(settings, devices);
  for (pci::Link& link : port.links) apply_to_link(settings, port, link);
  if (port.kind != PortKind::kRootPort || port.links.empty()) return;
  if (own.lanes) port.links.front().configured_lanes = own.lanes;
  hold_to(own.gigatransfers, port.links.front());
  port.wire_bytes_per_second = wire_speed_of(devices);
  const auto reachable =
      reachable_rate(capacity_or_best(port.capacity(), port.links.front()), port.wire_bytes_per_second);
  port.busy_bytes_per_second =
      own.busy ? in_bytes_per_second(*own.busy, reachable) : busy_threshold(settings, devices, reachable);
}

}  // namespace pciemon::topology
