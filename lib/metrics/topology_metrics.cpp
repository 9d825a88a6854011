#include <fmt/core.h>

#include "metrics/metric.h"
#include "topology/usage.h"

namespace pciemon::metrics {
namespace {

using topology::Port;
using Value = std::optional<double>;

constexpr std::size_t kMostNamesInALabel = 8;

std::string_view flag(bool set) { return set ? "true" : ""; }

template <typename Action>
auto each_port(Action action) {
  return [action](const Subject& subject, Series& series) {
    for (const Port& port : subject.snapshot.machine->ports) {
      if (subject.snapshot.lists(port)) action(*subject.snapshot.machine, port, series);
    }
  };
}

template <typename Action>
auto each_device(Action action) {
  return each_port([action](const topology::Machine& /*machine*/, const Port& port, Series& series) {
    for (const pci::Device& device : port.devices) action(port, device, series);
  });
}

Metric port_gauge(std::string name, std::string help, Value (*value_of)(const Port&)) {
  return {std::move(name),
          Type::kGauge,
          {"port", "socket", "stack", "part"},
          std::move(help),
          each_port([value_of](const topology::Machine& /*machine*/, const Port& port, Series& series) {
            const Place place(port);
            series.add({port.id, place.socket, place.stack, place.part}, value_of(port));
          })};
}

Metric link_gauge(std::string name, std::string help, Value (*value_of)(const std::vector<pci::Link>&, std::size_t)) {
  return {std::move(name),
          Type::kGauge,
          {"port", "address"},
          std::move(help),
          each_port([value_of](const topology::Machine& /*machine*/, const Port& port, Series& series) {
            for (std::size_t i = 0; i < port.links.size(); ++i) {
              series.add({port.id, to_string(port.links[i].lower)}, value_of(port.links, i));
            }
          })};
}

Value transfers(const pci::LinkMode& mode) { return mode.gigatransfers ? Value(*mode.gigatransfers * 1e9) : Value{}; }

void declare_ports(Catalog& catalog) {
  catalog.push_back({"pciemon_port_info",
                     Type::kGauge,
                     {"port", "socket", "stack", "part", "mapping", "kind", "name", "devices", "switch", "spare"},
                     "A populated port, and how its place is known: kernel, registers, measured, config or unknown.",
                     each_port([](const topology::Machine& /*machine*/, const Port& port, Series& series) {
                       const Place place(port);
                       series.add({port.id, place.socket, place.stack, place.part, to_string(port.mapping),
                                   to_string(port.kind), port.name, list_devices(port, kMostNamesInALabel),
                                   flag(port.has_switch()), flag(port.spare)},
                                  1);
                     })});
  catalog.push_back({"pciemon_port_confirmed",
                     Type::kGauge,
                     {"port", "by"},
                     "1 if a measurement confirms the stack and part at which the port is counted, and 0 if it "
                     "contradicts the configuration. Absent if there is no measurement.",
                     each_port([](const topology::Machine& /*machine*/, const Port& port, Series& series) {
                       if (port.confirmation() == topology::Confirmation::kNone) return;
                       series.add({port.id, "probe"}, port.confirmation() == topology::Confirmation::kByProbe ? 1 : 0);
                     })});
  catalog.push_back(
      port_gauge("pciemon_port_capacity_bytes_per_second",
                 "Line rate in one direction of the slowest hop that all the port's traffic crosses, at its "
                 "current width and the best speed that both ends allow.",
                 [](const Port& port) { return port.capacity(); }));
  catalog.push_back(port_gauge(
      "pciemon_port_line_rate_bytes_per_second",
      "Like the capacity, but at the speed that the links last ran at. Idle devices lower it.", [](const Port& port) {
        return port.kind == topology::PortKind::kRootPort ? pci::current_line_rate(port.links) : Value{};
      }));
  catalog.push_back(port_gauge("pciemon_port_busy_threshold_bytes_per_second",
                               "The rate in either direction from which the port counts as busy.",
                               [](const Port& port) { return port.busy_bytes_per_second; }));
}

void add_device_info(const Port& port, const pci::Device& device, Series& series) {
  const pci::Address& at = device.address;
  const auto hex = [](unsigned value, int digits) { return fmt::format("{:0{}x}", value, digits); };
  series.add({port.id, to_string(at), device.name(), to_string(device.device_class), device.known_as.vendor,
              device.known_as.product, device.id ? "0x" + hex(device.id->first, 4) : "",
              device.id ? "0x" + hex(device.id->second, 4) : "", device.driver, device.slot,
              device.numa_node ? std::to_string(*device.numa_node) : "",
              fmt::format("{:08X}:{:02X}:{:02X}.{}", at.bus.domain, at.bus.number, at.device, at.function),
              hex(at.bus.domain, 4), hex(at.bus.number, 2), hex(at.device, 2), hex(at.function, 1)},
             1);
}

void declare_devices(Catalog& catalog) {
  catalog.push_back(
      {"pciemon_device_info",
       Type::kGauge,
       {"port", "address", "name", "class", "vendor", "product", "vendor_id", "device_id", "driver", "slot",
        "numa_node", "pci_bus_id", "segment", "bus", "device", "function"},
       "A device behind a port. pci_bus_id joins with dcgm-exporter; segment, bus, device and function join "
       "with node_exporter's pcidevice collector.",
       each_device(add_device_info)});
  catalog.push_back({"pciemon_device_name_info",
                     Type::kGauge,
                     {"port", "address", "subsystem", "device"},
                     "A name that the kernel gives a device. The device label joins with node_exporter's network, disk "
                     "and InfiniBand metrics.",
                     each_device([](const Port& port, const pci::Device& device, Series& series) {
                       for (const auto& named : device.kernel_names) {
                         series.add({port.id, to_string(device.address), named.subsystem, named.name}, 1);
                       }
                     })});
  catalog.push_back({"pciemon_device_remote_interrupts_ratio",
                     Type::kGauge,
                     {"port", "address"},
                     "The share of the device's interrupt vectors that are routed to another socket.",
                     each_device([](const Port& port, const pci::Device& device, Series& series) {
                       series.add({port.id, to_string(device.address)}, device.remote_interrupts);
                     })});
}

void add_link_info(const topology::Machine& machine, const Port& port, Series& series) {
  const pci::Link* slowest = port.kind == topology::PortKind::kRootPort ? pci::slowest_hop(port.links) : nullptr;
  for (const pci::Link& link : port.links) {
    const auto devices = devices_below(machine, port, link);
    const pci::Function& lower = machine.tree.at(link.lower);
    series.add(
        {port.id, to_string(link.lower), to_string(link.upper), topology::list_devices(devices, kMostNamesInALabel),
         lower.is_bridge() ? "bridge" : to_string(pci::classify(lower)), link.slot, to_string(link.upper_max),
         to_string(link.lower_max), flag(link.carries_all && port.kind == topology::PortKind::kRootPort),
         flag(&link == slowest)},
        1);
  }
}

void add_link_errors(const topology::Machine& /*machine*/, const Port& port, Series& series) {
  for (const pci::Link& link : port.links) {
    const std::string address = to_string(link.lower);
    for (std::size_t i = 0; i < pci::kSeverities.size(); ++i) {
      series.add({port.id, address, "upstream", pci::kSeverities.at(i)}, link.upper_errors.at(i));
      series.add({port.id, address, "device", pci::kSeverities.at(i)}, link.lower_errors.at(i));
    }
  }
}

void declare_links(Catalog& catalog) {
  using Links = const std::vector<pci::Link>&;
  catalog.push_back({"pciemon_link_info",
                     Type::kGauge,
                     {"port", "address", "upstream", "devices", "class", "slot", "upstream_max", "device_max",
                      "carries_all", "slowest"},
                     "A link, named by the address of its lower end, with the best that each end supports.",
                     each_port(add_link_info)});
  catalog.push_back(link_gauge("pciemon_link_transfers_per_second",
                               "The link's current speed. Absent while an end sleeps.",
                               [](Links links, std::size_t i) { return transfers(links[i].current); }));
  catalog.push_back(link_gauge("pciemon_link_possible_transfers_per_second", "The best speed that both ends allow.",
                               [](Links links, std::size_t i) { return transfers(links[i].possible()); }));
  catalog.push_back(link_gauge("pciemon_link_lanes", "The link's current width. Absent while an end sleeps.",
                               [](Links links, std::size_t i) { return Value(links[i].current.lanes); }));
  catalog.push_back(link_gauge("pciemon_link_possible_lanes", "The best width that both ends allow.",
                               [](Links links, std::size_t i) { return Value(links[i].possible().lanes); }));
  catalog.push_back(link_gauge("pciemon_link_oversubscription_ratio",
                               "For a switch's uplink: the summed capacity of the links below it, over its own.",
                               pci::oversubscription));
  catalog.push_back({"pciemon_link_errors_total",
                     Type::kCounter,
                     {"port", "address", "end", "severity"},
                     "AER errors that one end of the link reported. Absent where the kernel keeps no count.",
                     each_port(add_link_errors)});
}

}  // namespace

void declare_topology_metrics(Catalog& catalog) {
  declare_ports(catalog);
  declare_devices(catalog);
  declare_links(catalog);
}

}  // namespace pciemon::metrics
