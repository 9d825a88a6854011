#include "metrics/collectors.h"

namespace pciemon::metrics {
namespace {

std::optional<double> transfers_per_second(const pci::LinkMode& mode) {
  return mode.gigatransfers ? std::optional(*mode.gigatransfers * 1e9) : std::nullopt;
}

void add_link_identities(Families& families, const Snapshot& snapshot) {
  Family& info =
      families.declare({"pciemon_link_info",
                        kGauge,
                        {"port", "address", "upstream", "devices", "class", "slot", "upstream_max", "device_max",
                         "carries_all", "slowest"},
                        "A link, named by the address of its lower end, with the best that each end supports."});
  for (const Port* port : snapshot.listed_ports()) {
    for (const pci::Link& link : port->links) {
      const pci::Function& lower = snapshot.machine->tree.at(link.lower);
      info.add(
          {port->id, to_string(link.lower), to_string(link.upper),
           list_devices(devices_below(*snapshot.machine, *port, link), kMostNamesInALabel),
           std::string(lower.is_bridge() ? "bridge" : to_string(pci::classify(lower))), link.slot,
           to_string(link.upper_max), to_string(link.lower_max),
           flag_label(link.carries_all && port->kind == PortKind::kRootPort), flag_label(&link == port->slowest_hop())},
          1);
    }
  }
}

void add_link_states(Families& families, const Snapshot& snapshot) {
  const auto gauge = [&](const char* name, const char* help) -> Family& {
    return families.declare({name, kGauge, {"port", "address"}, help});
  };
  Family& speed = gauge("pciemon_link_transfers_per_second", "The link's current speed. Absent while an end sleeps.");
  Family& possible_speed = gauge("pciemon_link_possible_transfers_per_second", "The best speed that both ends allow.");
  Family& lanes = gauge("pciemon_link_lanes", "The link's current width. Absent while an end sleeps.");
  Family& possible_lanes = gauge("pciemon_link_possible_lanes", "The best width that both ends allow.");
  Family& oversubscription = gauge("pciemon_link_oversubscription_ratio",
                                   "For a switch's uplink: the summed capacity of the links below it, over its own.");
  for (const Port* port : snapshot.listed_ports()) {
    for (std::size_t i = 0; i < port->links.size(); ++i) {
      const pci::Link& link = port->links[i];
      const Labels labels{port->id, to_string(link.lower)};
      speed.add(labels, transfers_per_second(link.current));
      possible_speed.add(labels, transfers_per_second(link.possible()));
      lanes.add(labels, link.current.lanes);
      possible_lanes.add(labels, link.possible().lanes);
      oversubscription.add(labels, pci::oversubscription(port->links, i));
    }
  }
}

void add_link_errors(Families& families, const Snapshot& snapshot) {
  Family& errors =
      families.declare({"pciemon_link_errors_total",
                        kCounter,
                        {"port", "address", "end", "severity"},
                        "AER errors that one end of the link reported. Absent where the kernel keeps no count."});
  for (const Port* port : snapshot.listed_ports()) {
    for (const pci::Link& link : port->links) {
      for (std::size_t i = 0; i < pci::kSeverities.size(); ++i) {
        const std::string severity(pci::kSeverities.at(i));
        errors.add({port->id, to_string(link.lower), "upstream", severity}, link.upper_errors.at(i));
        errors.add({port->id, to_string(link.lower), "device", severity}, link.lower_errors.at(i));
      }
    }
  }
}

}  // namespace

Collector link_metrics(const Snapshot& snapshot) {
  return Collector([&snapshot](Families& families) {
    add_link_identities(families, snapshot);
    add_link_states(families, snapshot);
    add_link_errors(families, snapshot);
  });
}

}  // namespace pciemon::metrics
