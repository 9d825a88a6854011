#include "metrics/metric.h"

namespace pciemon::metrics {

std::string_view to_string(Type type) {
  constexpr std::array<std::string_view, 3> kNames{"counter", "gauge", "histogram"};
  return kNames.at(static_cast<std::size_t>(type));
}

const Catalog& catalog() {
  static const Catalog all = [] {
    Catalog declared;
    declare_traffic_metrics(declared);
    declare_topology_metrics(declared);
    declare_load_metrics(declared);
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
