#include "analysis/link_faults.h"
#include "analysis/link_usage.h"
#include "metrics/collectors.h"

#include <fmt/format.h>

namespace pciemon::metrics {
namespace {

using Devices = std::vector<const pci::Device*>;

const pci::Device& most_telling(const Devices& devices) {
  return *std::ranges::min(devices, {}, &pci::Device::device_class);
}

// The name of a link of a whole port is the port's.
Labels labels_of(const Port& port, const pci::Link* link, const Devices& devices, const Labels& more) {
  const bool is_of_port = link == nullptr || port.is_carried_by(*link);
  Labels labels = port_labels(
      port, {link != nullptr ? to_string(link->lower) : port.id, is_of_port ? port.name : list_devices(devices, 1),
             list_devices(devices, kMostNamesInALabel),
             devices.empty() ? "" : to_string(most_telling(devices).device_class), link != nullptr ? link->slot : ""});
  labels.insert(labels.end(), more.begin(), more.end());
  return labels;
}

std::string product_of(const pci::Link* link, const Devices& devices) {
  return devices.empty() || (link != nullptr && link->leads_to_switch) ? "" : most_telling(devices).known_as.product;
}

Labels label_names(const Labels& more) {
  Labels names = port_label_names({"address", "name", "devices", "class", "slot"});
  names.insert(names.end(), more.begin(), more.end());
  return names;
}

void add_used_links(Families& families, const Snapshot& snapshot) {
  Family& info = families.gauge(
      "pciemon_link_usage_info",
      label_names({"product", "expected", "mode", "source", "trust", "switch", "uplink", "meant_to_be_busy",
                   "could_lose_lanes", "only_own", "card", "why_unjudged"}),
      "Each card once, and a switch's uplink where a card below it has no figure. The under-use alerts speak only of "
      "links that are meant_to_be_busy. only_own marks bytes that no counter of the CPU has, and why_unjudged says "
      "why a link's silence proves nothing.");
  const Labels names{"port", "address"};
  const auto gauge = [&](const char* name, const char* help) -> Family& { return families.gauge(name, names, help); };
  Family& capacity = gauge("pciemon_link_capacity_bytes_per_second", "The capacity of such a link, in one direction.");
  Family& lane = gauge("pciemon_link_lane_capacity_bytes_per_second", "The capacity of one of its lanes.");
  Family& wire =
      gauge("pciemon_link_wire_bytes_per_second", "What the cables of a network card carry, and 0 without a carrier.");
  Family& threshold = gauge("pciemon_link_busy_threshold_bytes_per_second",
                            "The rate from which a card that shares a switch counts as busy. Absent for a spare.");
  for (const Port* port : snapshot.listed_ports()) {
    for (const analysis::UsedLink& used : analysis::used_links(snapshot, *port)) {
      const LinkFigure& figure = *used.figure;
      const pci::Link* link = figure.link;
      const bool is_only_own = figure.source == FigureSource::kOwnCounts && !used.is_uplink &&
                               figure.included_in.empty() && snapshot.channel_of(*port) == nullptr;
      info.add(
          labels_of(*port, link, used.devices,
                    {product_of(link, used.devices), link != nullptr ? to_string(analysis::expected_mode(*link)) : "",
                     link != nullptr ? to_string(link->working_mode()) : "", std::string(to_string(figure.source)),
                     std::string(figure.trust ? to_string(*figure.trust) : ""), flag_label(port->has_switch()),
                     flag_label(used.is_uplink), flag_label(used.is_meant_to_be_busy),
                     flag_label(used.could_lose_lanes), flag_label(is_only_own),
                     link != nullptr ? analysis::part_at(*snapshot.machine, *port, *link) : port->name,
                     figure.why_silence_proves_nothing}),
          1);
      if (link == nullptr) continue;
      const Labels labels{port->id, to_string(link->lower)};
      capacity.add(labels, link->capacity());
      lane.add(labels, pci::LinkMode{link->possible().gigatransfers, 1}.line_rate());
      wire.add(labels, link->wire_bytes_per_second);
      if (port->has_switch()) threshold.add(labels, link->busy_bytes_per_second);
    }
  }
}

// In a guest, a card may have no link to be seen.
Labels labels_of_abandoned(const Port& port, const Fault& fault) {
  const auto device = std::ranges::find(port.devices, fault.address, &pci::Device::address);
  const auto link = std::ranges::find(port.links, device->link, &pci::Link::lower);
  return labels_of(
      port, link != port.links.end() ? &*link : nullptr, {&*device},
      {device->known_as.product, "", "", "", "", "", "abandoned", "", "", fault.part, fault.problem.cause});
}

void add_conditions(Families& families, const Snapshot& snapshot) {
  Family& family = families.gauge("pciemon_link_condition_info",
                                  label_names({"product", "upstream", "upstream_max", "device_max", "expected",
                                               "carries_all", "kind", "end", "errors", "card", "problem"}),
                                  "A link that is not as it should be. The kind is down, unresponsive or narrowed; "
                                  "abandoned, for a card that has lost its driver or disks; slowed, which may be "
                                  "rest; slow, which is no rest; or errors, for more in 15 minutes than "
                                  "are harmless. The card and the problem are in words.");

  for (const Port* port : snapshot.listed_ports()) {
    const std::vector<Fault> faults = analysis::link_faults(snapshot, *port);
    for (const Fault& fault : faults) {
      if (fault.kind == FaultKind::kAbandoned) family.add(labels_of_abandoned(*port, fault), 1);
    }
    for (const pci::Link& link : port->links) {
      const auto add = [&](std::string_view kind, const std::string& card, const std::string& problem,
                           const ErrorBurst& burst = {}) {
        const Devices devices = devices_below(*snapshot.machine, *port, link);
        family.add(labels_of(*port, &link, devices,
                             {product_of(&link, devices), to_string(link.upper), to_string(link.upper_max),
                              to_string(link.lower_max), to_string(analysis::expected_mode(link)),
                              flag_label(link.carries_all && port->busy_bytes_per_second > 0), std::string(kind),
                              std::string(burst.end), std::string(burst.severity), card, problem}),
                   1);
      };
      const auto card = [&] { return analysis::part_at(*snapshot.machine, *port, link); };
      if (link.slowed() && link.carries_payload()) add("slowed", card(), "");
      for (const Fault& fault : faults) {
        const bool rests_on_a_doubt = !fault.is_present && link.carries_all && port->trust == Trust::kDoubted;
        if (fault.address == link.lower && fault.kind != FaultKind::kErrors && fault.kind != FaultKind::kAbandoned &&
            !rests_on_a_doubt)
          add(to_string(fault.kind), fault.part, fault.problem.cause);
      }
      for (const ErrorBurst& burst : snapshot.error_bursts) {
        if (burst.link == link.lower)
          add("errors", card(), fmt::format("its link has new {} errors", burst.severity), burst);
      }
    }
  }
}

void add_saturation(Families& families, const Snapshot& snapshot) {
  Family& family = families.gauge(
      "pciemon_link_saturated_ratio", label_names({"direction", "avoidable"}),
      "The utilisation of a link in the last interval, only while it is above 0.7. It is avoidable if the link is "
      "degraded, or several cards compete for it.");
  for (const LinkFigure& figure : snapshot.links) {
    for (const Direction direction : kDirections) {
      const analysis::Saturation saturation = analysis::saturation_of(figure, direction);
      if (saturation == analysis::Saturation::kNone) continue;
      family.add(labels_of(*figure.port, figure.link, devices_below(*snapshot.machine, *figure.port, *figure.link),
                           {std::string(kDirectionNames.at(direction)),
                            flag_label(saturation == analysis::Saturation::kAvoidable)}),
                 figure.utilization_now(direction));
    }
  }
}

}  // namespace

void add_judgement_metrics(Families& families, const Snapshot& snapshot) {
  add_used_links(families, snapshot);
  add_conditions(families, snapshot);
  add_saturation(families, snapshot);
}

}  // namespace pciemon::metrics
