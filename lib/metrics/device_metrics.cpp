#include <fmt/format.h>

#include "metrics/collectors.h"

namespace pciemon::metrics {
namespace {

Labels device_info_labels(const Port& port, const pci::Device& device) {
  const pci::Address& at = device.address;
  const auto hex = [](unsigned value, int digits) { return fmt::format("{:0{}x}", value, digits); };
  return {port.id,
          to_string(at),
          device.name(),
          std::string(to_string(device.device_class)),
          device.known_as.vendor,
          device.known_as.product,
          device.id ? "0x" + hex(device.id->first, 4) : "",
          device.id ? "0x" + hex(device.id->second, 4) : "",
          device.driver,
          device.slot,
          device.numa_node ? std::to_string(*device.numa_node) : "",
          fmt::format("{:08X}:{:02X}:{:02X}.{}", at.bus.domain, at.bus.number, at.device, at.function),
          hex(at.bus.domain, 4),
          hex(at.bus.number, 2),
          hex(at.device, 2),
          hex(at.function, 1),
          device.link ? to_string(*device.link) : "",
          device.model,
          device.serial};
}

void add_devices(Families& families, const Snapshot& snapshot) {
  Family& info = families.gauge(
      "pciemon_device_info",
      {"port", "address", "name", "class", "vendor", "product", "vendor_id", "device_id", "driver", "slot", "numa_node",
       "pci_bus_id", "segment", "bus", "device", "function", "link", "model", "serial"},
      "A device behind a port, and the address of its link. pci_bus_id joins with dcgm-exporter; segment, bus, "
      "device and function join with node_exporter's pcidevice collector.");
  Family& names = families.gauge("pciemon_device_name_info", {"port", "address", "subsystem", "device"},
                                 "A name that the kernel gives a device. The device label joins with "
                                 "node_exporter's network, disk and InfiniBand metrics.");
  Family& interrupts = families.gauge("pciemon_device_remote_interrupts_ratio", {"port", "address"},
                                      "The share of the device's interrupt vectors that are routed to another socket.");
  for (const Port* port : snapshot.listed_ports()) {
    for (const pci::Device& device : port->devices) {
      const std::string address = to_string(device.address);
      info.add(device_info_labels(*port, device), 1);
      for (const pci::KernelName& named : device.kernel_names)
        names.add({port->id, address, std::string(named.subsystem), named.name}, 1);
      interrupts.add({port->id, address}, device.remote_interrupts);
    }
  }
}

void add_holders(Families& families, const Snapshot& snapshot) {
  Family& family =
      families.gauge("pciemon_device_holder_info", {"port", "address", "kind", "holder"},
                     "What has a card in use, such as a mount, a bond, a job or a pod. The address is "
                     "that of the card's link, if it has one. A switch's uplink has the holders of all its cards.");
  for (const Port* port : snapshot.listed_ports()) {
    std::map<pci::Address, std::vector<const pci::Device*>> cards;
    for (const pci::Link& link : port->links) cards[link.lower] = devices_below(*snapshot.machine, *port, link);
    for (const pci::Device& device : port->devices) {
      if (!device.link) cards[device.address] = {&device};
    }
    for (const auto& [address, functions] : cards) {
      for (const auto& [kind, name] : pci::holders_of(functions))
        family.add({port->id, to_string(address), kind, name}, 1);
    }
  }
  families
      .gauge("pciemon_holders_known", {},
             "1 if every process has been looked at lately, so that a card without a holder is free.")
      .add({}, snapshot.machine->are_all_holders_known ? 1 : 0);
}

void add_missing_devices(Families& families, const Snapshot& snapshot) {
  Family& missing =
      families.gauge("pciemon_device_missing_info",
                     {"port", "address", "name", "class", "slot", "product", "model", "serial", "card", "problem"},
                     "A device that has vanished, with the name and address that it had. It stays until the device "
                     "returns, or 'pciemon accept' is run.");
  for (const KnownDevice& device : snapshot.machine->known_devices) {
    if (device.is_missing)
      missing.add(
          {device.port, to_string(device.address), device.name, std::string(to_string(device.device_class)),
           device.slot, device.product, device.model, device.serial, name_of_part(device), device.how_it_went()},
          1);
  }
  families
      .gauge("pciemon_device_list_damaged", {},
             "1 while the list of the host's devices cannot be read, so that a missing one may go unnoticed.")
      .add({}, snapshot.machine->why_devices_are_forgotten ? 1 : 0);
}

void add_own_bytes(Families& families, const Snapshot& snapshot) {
  Family& bytes =
      families.counter("pciemon_device_bytes_total", {"port", "address", "direction", "source"},
                       "Bytes by the device's own count, which its driver keeps; source is block, net, rdma, or nvml, "
                       "which includes packet headers. "
                       "They need no IIO counters. Do not add them to a port's bytes, which hold the same traffic.");
  Family& left_out =
      families.counter("pciemon_device_left_out_seconds_total", {"port", "address"},
                       "Time whose bytes a device's own count may lack, because its counter wrapped, restarted or was "
                       "new. Absent for a drive or network card until there is some.");
  Family& replays = families.counter("pciemon_device_replays_total", {"port", "address"},
                                     "Packets that a GPU had to send again, by NVML. They rise on a poor link.");
  std::map<pci::Address, const Port*> port_of;
  for (const Port& port : snapshot.machine->ports) {
    for (const pci::Address endpoint : port.endpoints) port_of[endpoint] = &port;
  }
  for (const DeviceTraffic& device : snapshot.devices) {
    const auto port = port_of.find(device.address);
    if (port == port_of.end()) continue;
    const Labels labels{port->second->id, to_string(device.address)};
    if (device.by_source[kNvmlCounter] || device.left_out > Duration::zero())
      left_out.add(labels, to_seconds(device.left_out));
    if (device.replays) replays.add(labels, static_cast<double>(*device.replays));
    for (std::size_t source = 0; source < device.by_source.size(); ++source) {
      if (!device.by_source.at(source)) continue;
      for (const Direction direction : kDirections) {
        bytes.add({labels[0], labels[1], std::string(kDirectionNames.at(direction)),
                   std::string(kCounterSourceNames.at(source))},
                  device.by_source.at(source)->at(direction));
      }
    }
  }
}

}  // namespace

void add_device_metrics(Families& families, const Snapshot& snapshot) {
  add_devices(families, snapshot);
  add_holders(families, snapshot);
  add_missing_devices(families, snapshot);
  add_own_bytes(families, snapshot);
}

}  // namespace pciemon::metrics
