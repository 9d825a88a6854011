#include "analysis/link_faults.h"
#include "metrics/collectors.h"

namespace pciemon::metrics {
namespace {

std::optional<double> transfers_per_second(const pci::LinkMode& mode) {
  return mode.gigatransfers ? std::optional(*mode.gigatransfers * 1e9) : std::nullopt;
}

Labels link_info_labels(const Snapshot& snapshot, const Port& port, const pci::Link& link) {
  const Machine& machine = *snapshot.machine;
  const auto figures = snapshot.figures_of(port);
  const auto found = std::ranges::find(figures, &link, &LinkFigure::link);
  const LinkFigure& figure = found != figures.end() ? *found : LinkFigure{};
  const auto of_a_wire = [&](const pci::LinkMode& mode) { return link.inside_chip ? "" : to_string(mode); };
  return {port.id,
          to_string(link.lower),
          to_string(link.upper),
          list_devices(devices_below(machine, port, link), kMostNamesInALabel),
          std::string(link.leads_to_switch ? "bridge" : to_string(link.device_class)),
          link.slot,
          of_a_wire(link.upper_max),
          of_a_wire(link.lower_max),
          flag_label(port.is_carried_by(link)),
          flag_label(&link == port.slowest_hop()),
          of_a_wire(analysis::expected_mode(link)),
          flag_label(link.shares_port() && port.kind == PortKind::kRootPort),
          flag_label(link.onboard),
          flag_label(link.inside_chip),
          std::string(to_string(figure.source)),
          std::string(figure.trust ? to_string(*figure.trust) : "")};
}

void add_link_faults(Families& families, const Snapshot& snapshot) {
  Family& family = families.gauge(
      "pciemon_link_fault", {"port", "address", "kind"},
      "1 for each fault that needs no history: down, unresponsive, narrowed, slow, abandoned, or a missing device.");
  std::set<Labels> series;  // two drives may have vanished from one address, one after the other
  for (const Fault& fault : analysis::present_faults(snapshot)) {
    if (fault.kind != FaultKind::kErrors)
      series.insert({fault.port, to_string(fault.address), std::string(to_string(fault.kind))});
  }
  for (const Labels& labels : series) family.add(labels, 1);
}

void add_best_of_each_end(Families& families, const Snapshot& snapshot) {
  const Labels labels{"port", "address", "end"};
  Family& lanes = families.gauge("pciemon_link_best_lanes", labels,
                                 "The best width of one end, upstream or device, of a link that carries payload.");
  Family& speed = families.gauge("pciemon_link_best_transfers_per_second", labels,
                                 "The best speed of one end, upstream or device, of a link that carries payload.");
  for (const Port* port : snapshot.listed_ports()) {
    for (const pci::Link& link : port->links) {
      if (!link.carries_payload()) continue;
      for (const auto& [end, best] : {std::pair{"upstream", link.upper_max}, {"device", link.lower_max}}) {
        lanes.add({port->id, to_string(link.lower), end}, best.lanes);
        speed.add({port->id, to_string(link.lower), end}, transfers_per_second(best));
      }
    }
  }
}

void add_link_states(Families& families, const Snapshot& snapshot) {
  Family& info = families.gauge(
      "pciemon_link_info",
      {"port", "address", "upstream", "devices", "class", "slot", "upstream_max", "device_max", "carries_all",
       "slowest", "expected", "shares_port", "onboard", "inside_chip", "source", "trust"},
      "A link, named by the address of its lower end, with the best that each end supports and the "
      "mode that it should have. The source of its traffic figure is cpu, own or none, and its trust is confirmed, "
      "unconfirmed or doubted.");
  const auto gauge = [&](const char* name, const char* help) -> Family& {
    return families.gauge(name, {"port", "address"}, help);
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
      info.add(link_info_labels(snapshot, *port, link), 1);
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
      families.counter("pciemon_link_errors_total", {"port", "address", "end", "severity"},
                       "AER errors that one end of the link reported. Absent where the firmware handles them.");
  for (const Port* port : snapshot.listed_ports()) {
    for (const pci::Link& link : port->links) {
      for (std::size_t i = 0; i < pci::kSeverities.size(); ++i) {
        const std::string severity(pci::kSeverities.at(i));
        errors.add({port->id, to_string(link.lower), "upstream", severity}, link.upper_errors.totals().at(i));
        errors.add({port->id, to_string(link.lower), "device", severity}, link.lower_errors.totals().at(i));
      }
    }
  }
}

}  // namespace

void add_link_metrics(Families& families, const Snapshot& snapshot) {
  add_link_states(families, snapshot);
  add_best_of_each_end(families, snapshot);
  add_link_faults(families, snapshot);
  add_link_errors(families, snapshot);
}

}  // namespace pciemon::metrics
