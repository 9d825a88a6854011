#include "analysis/link_settings.h"
#include "metrics/collectors.h"

namespace pciemon::metrics {
namespace {

std::string slots_of(const Port& port) {
  std::vector<std::string> slots;
  for (const pci::Device& device : port.devices) {
    const bool is_new = !device.slot.empty() && std::ranges::count(slots, device.slot) == 0;
    if (is_new && slots.size() < kMostNamesInALabel) slots.push_back(device.slot);
  }
  return join(slots, ", ");
}

void add_port_identities(Families& families, const Snapshot& snapshot) {
  Family& info = families.gauge(
      "pciemon_port_info",
      port_label_names({"mapping", "kind", "name", "devices", "switch", "spare", "class", "slot", "mode"}),
      "A populated port. The mapping label names the source of its stack and part: "
      "kernel, registers, measured, config or unknown. The mode is the speed and width that give its capacity.");
  Family& confirmed =
      families.gauge("pciemon_port_confirmed", {"port", "by"},
                     "1 if a measurement confirms the stack and part at which the port is counted, and 0 if it "
                     "contradicts them; by is probe, traffic or load. Absent if there is no measurement.");
  for (const Port* port : snapshot.listed_ports()) {
    const pci::Link* hop = port->slowest_hop();
    info.add(port_labels(*port, {to_string(port->mapping), to_string(port->kind), port->name,
                                 list_devices(*port, kMostNamesInALabel), flag_label(port->has_switch()),
                                 flag_label(port->spare), port->device_class() ? to_string(*port->device_class()) : "",
                                 slots_of(*port), hop != nullptr ? to_string(hop->working_mode()) : ""}),
             1);
    if (const auto agrees = port->probe_agrees()) confirmed.add({port->id, "probe"}, *agrees ? 1 : 0);
    if (const auto agrees = port->load_agrees()) confirmed.add({port->id, "load"}, *agrees ? 1 : 0);
    if (const auto agrees = port->traffic_agrees()) confirmed.add({port->id, "traffic"}, *agrees ? 1 : 0);
  }
}

void add_port_limits(Families& families, const Snapshot& snapshot) {
  Family& capacity = families.gauge("pciemon_port_capacity_bytes_per_second", port_label_names(),
                                    "Line rate in one direction of the slowest hop that all the port's traffic "
                                    "crosses, at its current width and the best speed that both ends allow.");
  Family& line_rate =
      families.gauge("pciemon_port_line_rate_bytes_per_second", port_label_names(),
                     "Like the capacity, but at the speed that the links last ran at. Idle devices lower it.");
  Family& ceiling = families.gauge("pciemon_port_ceiling_bytes_per_second", port_label_names(),
                                   "The payload that the capacity leaves after packet headers. Absent unless the "
                                   "payload size is known.");
  Family& threshold = families.gauge("pciemon_port_busy_threshold_bytes_per_second", port_label_names(),
                                     "The rate in either direction from which the port counts as busy.");
  Family& lanes =
      families.gauge("pciemon_port_lanes", port_label_names(), "The width of the hop that sets the capacity.");
  Family& wire = families.gauge(
      "pciemon_port_wire_bytes_per_second", port_label_names(),
      "For a port with only network cards: what their cables carry in one direction, and 0 without a carrier.");
  for (const Port* port : snapshot.listed_ports()) {
    const Labels labels = port_labels(*port);
    capacity.add(labels, port->capacity());
    line_rate.add(labels, port->line_rate());
    ceiling.add(labels, analysis::payload_ceiling(*port));
    threshold.add(labels, port->busy_bytes_per_second);
    if (const pci::Link* hop = port->slowest_hop()) lanes.add(labels, hop->working_lanes);
    wire.add(labels, port->wire_bytes_per_second);
  }
}

}  // namespace

void add_port_metrics(Families& families, const Snapshot& snapshot) {
  add_port_identities(families, snapshot);
  add_port_limits(families, snapshot);
}

}  // namespace pciemon::metrics
