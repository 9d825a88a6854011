#include "analysis/status.h"

#include <algorithm>

#include "analysis/link_faults.h"

namespace pciemon::analysis {
namespace {

// A port whose only device has vanished is an empty slot now, or is gone itself.
void add_missing_devices(const Machine& machine, std::vector<PortStatus>& ports) {
  for (const Fault& fault : missing_devices(machine)) {
    auto port = std::ranges::find(ports, fault.port, [](const PortStatus& each) { return each.names.port; });
    if (port == ports.end())
      port = ports.insert(ports.end(), {.names = {fault.port, fault.problem.object}, .link = "missing"});
    port->faults.push_back(summary_of(fault.problem));
  }
}

DeviceStatus describe_device(const Snapshot& snapshot, const Path& path, const PathDevice& device) {
  const pci::Address address = pci::parse_address(device.address).value();
  DeviceStatus status{device.address, device.name};
  status.is_faulty = std::ranges::any_of(
      path.faults, [&](const Fault& fault) { return std::ranges::count(fault.devices, address) > 0; });
  status.is_gpu = device.is_of_class(pci::DeviceClass::kGpu);
  const DeviceTraffic* own = find_device(snapshot.devices, address);
  if (own == nullptr) return status;
  const Hop* card = path.card_of(device);
  for (const Direction direction : kDirections) {
    const auto share = utilization(own->bytes_per_second.at(direction), card != nullptr ? card->limit : std::nullopt);
    status.directions.at(direction) = {own->bytes_per_second.at(direction), share, is_saturated(share)};
  }
  return status;
}

}  // namespace

PortStatus describe_port(const Snapshot& snapshot, const Port& port) {
  const Path path = describe_path(snapshot, port);
  PortStatus status{path.names,  path.link,  path.link_fault_texts(), path.capacity,
                    path.source, path.trust, path.why_no_figure,      path.included_in};
  for (const Direction direction : kDirections) {
    const LinkFigure& figure = snapshot.figures_of(port).front();
    const auto share = figure.utilization_now(direction);
    status.directions.at(direction) = {figure.bytes_per_second.at(direction), share, is_saturated(share)};
  }
  if (path.source == FigureSource::kChannel) {
    status.coverage = snapshot.channel_of(port)->flows[kDmaRead]->coverage;
    for (const Direction direction : kDirections)
      status.directions.at(direction).peer_bytes_per_second = peer_rates(*snapshot.channel_of(port)).at(direction);
  }
  constexpr std::size_t kMostCardNames = 8;
  status.has_switch = port.has_switch();
  status.cards = list_devices(port, kMostCardNames);
  for (const PathDevice* device : path.devices_with_a_row())
    status.device_rows.push_back(describe_device(snapshot, path, *device));
  return status;
}

Status describe(const Snapshot& snapshot, bool simulated) {
  const Machine& machine = *snapshot.machine;
  Status status{std::string(machine.processor.is_known ? machine.processor.name : ""),
                simulated,
                to_string(snapshot.problems),
                {}};
  for (const Port* port : snapshot.listed_ports()) status.ports.push_back(describe_port(snapshot, *port));
  add_missing_devices(machine, status.ports);
  return status;
}

}  // namespace pciemon::analysis
