#include "analysis/status.h"

#include <algorithm>

#include "analysis/link_faults.h"
#include "model/rates.h"

namespace pciemon::analysis {
namespace {

std::string link_state(const Port& port) {
  if (port.kind != PortKind::kRootPort || port.links.empty()) return {};
  const pci::Link* slowest = port.slowest_hop();
  return state_text(slowest != nullptr ? *slowest : port.links.front());
}

void add_faults(const Snapshot& snapshot, const Port& port, PortStatus& status) {
  for (const Fault& fault : link_faults(snapshot, port)) {
    status.faults.push_back(summary_of(fault.problem));
    for (DeviceStatus& row : status.device_rows) {
      const auto is_it = [&](pci::Address device) { return to_string(device) == row.address; };
      row.is_faulty = row.is_faulty || std::ranges::any_of(fault.devices, is_it);
    }
  }
}

// A port whose only device has vanished is an empty slot now, or is gone itself.
void add_missing_devices(const Machine& machine, std::vector<PortStatus>& ports) {
  for (const Fault& fault : missing_devices(machine)) {
    auto port = std::ranges::find(ports, fault.port, &PortStatus::port);
    if (port == ports.end())
      port = ports.insert(ports.end(), {.port = fault.port, .name = fault.problem.object, .link = "missing"});
    port->faults.push_back(summary_of(fault.problem));
  }
}

// The kernel names partitions sda1 and nvme0n1p1.
bool is_disk_or_its_partition(std::string_view name, std::string_view disk) {
  constexpr std::string_view kDigits = "0123456789";
  if (!name.starts_with(disk) || disk.empty()) return false;
  std::string_view rest = name.substr(disk.size());
  if (rest.empty()) return true;
  if (kDigits.find(disk.back()) != std::string_view::npos) {
    if (!rest.starts_with('p')) return false;
    rest.remove_prefix(1);
  }
  return !rest.empty() && rest.find_first_not_of(kDigits) == std::string_view::npos;
}

std::vector<DeviceStatus> device_rows(const Snapshot& snapshot, const Port& port) {
  std::vector<DeviceStatus> rows;
  bool some_have_counters = false;
  for (const pci::Device& device : port.devices) {
    const bool has_counters = snapshot.reads_devices && !device.class_devices.empty();
    some_have_counters = some_have_counters || has_counters;
    const bool moves_data = device.device_class != pci::DeviceClass::kOther && carries_payload(device.device_class);
    if (!has_counters && !moves_data) continue;
    DeviceStatus& row = rows.emplace_back(DeviceStatus{to_string(device.address), device.name(), {}});
    if (const auto rates = own_rates(snapshot.devices, device.address))
      row.own_bytes_per_second = {(*rates)[kToDevice], (*rates)[kFromDevice]};
  }
  if (!some_have_counters) rows.clear();
  return rows;
}

}  // namespace

bool Filter::matches(const PortStatus& port) const {
  const auto names_it = [&](const std::string& name) {
    if (name.starts_with("/dev/")) {
      const std::string_view file = split(name, '/').back();
      return std::ranges::any_of(port.devices,
                                 [&](const std::string& device) { return is_disk_or_its_partition(file, device); });
    }
    const auto address = pci::parse_address(name);
    const std::string wanted = address ? to_string(*address) : name;
    return wanted == port.port || wanted == port.name || std::ranges::count(port.devices, wanted) > 0 ||
           std::ranges::count(port.classes, wanted) > 0;
  };
  return (!socket || socket == port.socket) && (names.empty() || std::ranges::any_of(names, names_it));
}

PortStatus describe_port(const Snapshot& snapshot, const Port& port) {
  const ChannelTraffic* traffic = snapshot.traffic_of(port);
  PortStatus status{.port = port.id, .name = port.name, .link = link_state(port), .capacity = port.capacity()};
  if (port.stack) status.socket = port.stack->die.socket;
  for (const pci::Device& device : port.devices) {
    status.devices.push_back(to_string(device.address));
    for (const auto& named : device.kernel_names) status.devices.push_back(named.name);
    const std::string device_class(to_string(device.device_class));
    if (std::ranges::count(status.classes, device_class) == 0) status.classes.push_back(device_class);
  }
  status.device_rows = device_rows(snapshot, port);
  status.is_counted = traffic != nullptr;
  if (traffic != nullptr) status.limit = traffic->limit;
  const DirectionValues rates = traffic != nullptr ? direction_rates(*traffic) : DirectionValues{};
  for (const Direction direction : kDirections) {
    const auto rate = rates.at(direction);
    status.directions.at(direction) = {rate, utilization(rate, status.limit, status.capacity),
                                       is_saturated(port, rate)};
  }
  if (traffic != nullptr) status.coverage = traffic->flows[kDmaRead]->coverage;
  add_faults(snapshot, port, status);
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
