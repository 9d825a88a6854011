#include "metrics/metric.h"

namespace pciemon::metrics {

const Catalog& catalog() {
  static const Catalog all = [] {
    Catalog declared;
    declare_traffic_metrics(declared);
    declare_topology_metrics(declared);
    declare_daemon_metrics(declared);
    return declared;
  }();
  return all;
}

Place::Place(const topology::Port& port) {
  if (!port.stack) return;
  socket = std::to_string(port.stack->die.socket);
  stack = std::to_string(port.stack->unit);
  if (port.part) {
    part = std::to_string(*port.part);
  } else if (port.kind != topology::PortKind::kRootPort) {
    part = "all";
  }
}

}  // namespace pciemon::metrics
