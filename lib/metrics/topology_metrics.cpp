#include "metrics/metric.h"

namespace pciemon::metrics {

using topology::Port;

void declare_topology_metrics(Catalog& catalog) {
  catalog.push_back({"pciemon_port_info",
                     Type::kGauge,
                     {"port", "socket", "stack", "part", "mapping", "kind", "name"},
                     "A populated port, and how its place is known: kernel, registers, config or unknown.",
                     [](const Subject& subject, Series& series) {
                       for (const Port& port : subject.snapshot.machine->ports) {
                         if (port.is_empty_slot()) continue;
                         const Place place(port);
                         series.add({port.id, place.socket, place.stack, place.part, to_string(port.mapping),
                                     to_string(port.kind), port.name},
                                    1);
                       }
                     }});
  catalog.push_back(
      {"pciemon_port_capacity_bytes_per_second",
       Type::kGauge,
       {"port", "socket", "stack", "part"},
       "Line rate in one direction of the slowest hop that all the port's traffic crosses, at its current "
       "width and the best speed that both ends allow.",
       [](const Subject& subject, Series& series) {
         for (const Port& port : subject.snapshot.machine->ports) {
           const Place place(port);
           series.add({port.id, place.socket, place.stack, place.part}, port.capacity());
         }
       }});
}

}  // namespace pciemon::metrics
