#include "analysis/status.h"

#include <algorithm>

#include "analysis/link_faults.h"
#include "analysis/rates.h"

namespace pciemon::analysis {
namespace {

std::string link_state(const Port& port) {
  if (port.kind != PortKind::kRootPort || port.links.empty()) return {};
  const pci::Link* slowest = port.slowest_hop();
  const pci::Link& link = slowest != nullptr ? *slowest : port.links.front();
  return link.asleep ? "asleep" : to_string(link.current);
}

}  // namespace

bool Filter::matches(const PortStatus& port) const {
  const auto names_it = [&](const std::string& name) {
    const auto address = pci::parse_address(name);
    const std::string wanted = address ? to_string(*address) : name;
    return wanted == port.port || wanted == port.name || std::ranges::count(port.devices, wanted) > 0;
  };
  return (!socket || socket == port.socket) && (names.empty() || std::ranges::any_of(names, names_it));
}

PortStatus describe_port(const Machine& machine, const Port& port, const PortTraffic* traffic) {
  PortStatus status{.port = port.id, .name = port.name, .link = link_state(port), .capacity = port.capacity()};
  if (port.stack) status.socket = port.stack->die.socket;
  for (const pci::Device& device : port.devices) {
    status.devices.push_back(to_string(device.address));
    for (const auto& named : device.kernel_names) status.devices.push_back(named.name);
  }
  const DirectionValues rates = traffic != nullptr ? direction_rates(*traffic) : DirectionValues{};
  for (const Direction direction : kDirections) {
    const auto rate = rates.at(direction);
    status.directions.at(direction) = {rate, utilization(rate, status.capacity), is_saturated(port, rate)};
  }
  if (traffic != nullptr) status.coverage = traffic->flows[kDmaRead]->coverage;
  for (const Problem& fault : link_faults(machine, port, is_under_load(port, rates)))
    status.faults.push_back(fault.cause);
  return status;
}

Status describe(const Snapshot& snapshot, bool simulated) {
  const Machine& machine = *snapshot.machine;
  Status status{std::string(machine.processor.is_known ? machine.processor.name : ""),
                simulated,
                to_string(snapshot.problems),
                {}};
  for (const Port* port : snapshot.listed_ports())
    status.ports.push_back(describe_port(machine, *port, snapshot.traffic_of(*port)));
  return status;
}

}  // namespace pciemon::analysis
