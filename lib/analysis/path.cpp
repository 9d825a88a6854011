#include "analysis/path.h"

#include <fmt/format.h>

#include "analysis/link_faults.h"
#include "analysis/link_settings.h"

namespace pciemon::analysis {
namespace {

Hop describe_hop(const Machine& machine, const Port& port, std::size_t index) {
  const pci::Link& link = port.links[index];
  Hop hop{.address = to_string(link.lower),
          .label = label_of(machine, port, link),
          .depth = link.depth,
          .mode = state_text(link),
          .expected_mode = to_string(expected_mode(link)),
          .line_rate = link.current.line_rate(),
          .expected_line_rate = expected_mode(link).line_rate(),
          .ceiling = payload_ceiling(link, link.current),
          .carries_all = link.carries_all && port.kind == PortKind::kRootPort,
          .oversubscription = pci::oversubscription(port.links, index),
          .settings = settings_text(link)};
  for (const pci::Device* device : devices_below(machine, port, link))
    hop.devices.push_back(to_string(device->address));
  return hop;
}

}  // namespace

Path describe_path(const Snapshot& snapshot, const Port& port, const PortStatus& status) {
  Path path{.port = port.id,
            .name = port.name,
            .socket = status.socket,
            .stack = port.stack ? to_string(*port.stack) : "",
            .aliases = status.devices,
            .limit = status.limit ? status.limit : status.capacity,
            .wire_speed = port.wire_bytes_per_second,
            .faults = status.faults};
  path.aliases.insert(path.aliases.end(), status.classes.begin(), status.classes.end());
  for (std::size_t i = 0; i < port.links.size(); ++i) {
    if (port.links[i].carries_payload()) path.hops.push_back(describe_hop(*snapshot.machine, port, i));
  }
  for (const pci::Device& device : port.devices) {
    if (!carries_payload(device.device_class)) continue;
    path.devices.push_back({to_string(device.address), device.name(),
                            device.id ? fmt::format("{:04x}:{:04x}", device.id->first, device.id->second) : "",
                            device.known_as.product, std::string(device.iommu_mode),
                            std::string(to_string(device.device_class))});
  }
  for (const Problem& fault : settings_faults(snapshot, port)) path.faults.push_back(summary_of(fault));
  return path;
}

bool matches(const Filter& filter, const Path& path) {
  return filter.matches({.port = path.port, .name = path.name, .socket = path.socket, .devices = path.aliases});
}

}  // namespace pciemon::analysis
