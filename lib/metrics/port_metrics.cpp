#include "metrics/collectors.h"

namespace pciemon::metrics {
namespace {

void add_port_identities(Families& families, const Snapshot& snapshot) {
  Family& info = families.declare({"pciemon_port_info", kGauge,
                                   port_label_names({"mapping", "kind", "name", "devices", "switch", "spare"}),
                                   "A populated port. The mapping label names the source of its stack and part: "
                                   "kernel, registers, measured, config or unknown."});
  Family& confirmed =
      families.declare({"pciemon_port_confirmed",
                        kGauge,
                        {"port", "by"},
                        "1 if a measurement confirms the stack and part at which the port is counted, and 0 if it "
                        "contradicts them; by is probe or traffic. Absent if there is no measurement."});
  for (const Port* port : snapshot.listed_ports()) {
    info.add(port_labels(*port, {to_string(port->mapping), to_string(port->kind), port->name,
                                 list_devices(*port, kMostNamesInALabel), flag_label(port->has_switch()),
                                 flag_label(port->spare)}),
             1);
    if (const auto agrees = port->probe_agrees()) confirmed.add({port->id, "probe"}, *agrees ? 1 : 0);
    if (const auto agrees = port->traffic_agrees()) confirmed.add({port->id, "traffic"}, *agrees ? 1 : 0);
  }
}

void add_port_limits(Families& families, const Snapshot& snapshot) {
  Family& capacity = families.declare({"pciemon_port_capacity_bytes_per_second", kGauge, port_label_names(),
                                       "Line rate in one direction of the slowest hop that all the port's traffic "
                                       "crosses, at its current width and the best speed that both ends allow."});
  Family& line_rate =
      families.declare({"pciemon_port_line_rate_bytes_per_second", kGauge, port_label_names(),
                        "Like the capacity, but at the speed that the links last ran at. Idle devices lower it."});
  Family& threshold = families.declare({"pciemon_port_busy_threshold_bytes_per_second", kGauge, port_label_names(),
                                        "The rate in either direction from which the port counts as busy."});
  for (const Port* port : snapshot.listed_ports()) {
    const Labels labels = port_labels(*port);
    capacity.add(labels, port->capacity());
    line_rate.add(labels, port->line_rate());
    threshold.add(labels, port->busy_bytes_per_second);
  }
}

}  // namespace

Collector port_metrics(const Snapshot& snapshot) {
  return Collector([&snapshot](Families& families) {
    add_port_identities(families, snapshot);
    add_port_limits(families, snapshot);
  });
}

}  // namespace pciemon::metrics
