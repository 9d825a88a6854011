#include "analysis/path.h"

#include <fmt/format.h>

#include "analysis/link_faults.h"
#include "analysis/link_settings.h"
#include "analysis/link_usage.h"

namespace pciemon::analysis {
namespace {

Hop describe_hop(const Snapshot& snapshot, const Port& port, std::size_t index) {
  const Machine& machine = *snapshot.machine;
  const pci::Link& link = port.links[index];
  Hop hop{.address = to_string(link.lower),
          .label = label_of(machine, port, link),
          .depth = link.depth,
          .mode = state_text(link),
          .expected_mode = to_string(expected_mode(link)),
          .line_rate = link.current.line_rate(),
          .expected_line_rate = expected_mode(link).line_rate(),
          .ceiling = payload_ceiling(link, link.current),
          .carries_all = port.is_carried_by(link),
          .oversubscription = pci::oversubscription(port.links, index),
          .settings = settings_text(link),
          .working_ceiling = payload_ceiling(link, link.working_mode())};
  for (const pci::Device* device : devices_below(machine, port, link))
    hop.devices.push_back(to_string(device->address));
  for (const LinkFigure& figure : snapshot.figures_of(port)) {
    if (figure.link == &link && !hop.carries_all && !link.leads_to_switch) hop.limit = figure.limit;
  }
  return hop;
}

PortNames names_of(const Port& port) {
  PortNames names{.port = port.id, .name = port.name};
  if (port.stack) names.socket = port.stack->die.socket;
  for (const pci::Device& device : port.devices) {
    names.devices.push_back(to_string(device.address));
    for (const auto& named : device.kernel_names) names.devices.push_back(named.name);
    const std::string device_class(to_string(device.device_class));
    if (std::ranges::count(names.classes, device_class) == 0) names.classes.push_back(device_class);
  }
  return names;
}

}  // namespace

bool Path::has_figures() const {
  return source != FigureSource::kNone || std::ranges::any_of(devices, &PathDevice::counts_itself);
}

std::vector<const PathDevice*> Path::devices_with_a_row() const {
  std::vector<const PathDevice*> rows;
  if (std::ranges::none_of(devices, &PathDevice::counts_itself) && !has_switch()) return rows;
  for (const PathDevice& device : devices) {
    if (device.counts_itself || !device.is_of_class(pci::DeviceClass::kOther)) rows.push_back(&device);
  }
  return rows;
}

const Hop* Path::last_hop_to(const PathDevice& device) const {
  const auto last = std::find_if(hops.rbegin(), hops.rend(),
                                 [&](const Hop& hop) { return std::ranges::count(hop.devices, device.address) > 0; });
  return last != hops.rend() ? &*last : nullptr;
}

std::ptrdiff_t Path::devices_on(const Hop& hop) const {
  return std::ranges::count_if(devices_with_a_row(),
                               [&](const PathDevice* device) { return last_hop_to(*device) == &hop; });
}

const Hop* Path::card_of(const PathDevice& device) const {
  const Hop* last = last_hop_to(device);
  return last != nullptr && last->limit ? last : nullptr;
}

std::vector<Fault> Path::present_faults() const {
  std::vector<Fault> present;
  std::ranges::copy_if(faults, std::back_inserter(present),
                       [](const Fault& fault) { return fault.is_present && fault.kind != FaultKind::kSetting; });
  return present;
}

std::vector<std::string> Path::link_fault_texts() const {
  std::vector<std::string> texts;
  for (const Fault& fault : present_faults()) texts.push_back(summary_of(fault.problem));
  return texts;
}

Path describe_path(const Snapshot& snapshot, const Port& port) {
  Path path{.names = names_of(port),
            .stack = port.stack && port.trust != Trust::kDoubted ? to_string(*port.stack) : "",
            .capacity = port.capacity(),
            .limit = port.capacity(),
            .wire_speed = port.wire_bytes_per_second,
            .faults = link_faults(snapshot, port),
            .is_unattributed = port.kind == PortKind::kUnattributed};
  if (port.kind == PortKind::kRootPort && !port.links.empty())
    path.link = state_text(port.slowest_hop() != nullptr ? *port.slowest_hop() : port.links.front());
  if (const auto figures = snapshot.figures_of(port); !figures.empty()) {
    const LinkFigure& figure = figures.front();
    if (figure.limit) path.limit = figure.limit;
    path.source = figure.source;
    path.trust = figure.trust;
    path.why_no_figure = figure.why_none;
    path.included_in = figure.included_in;
  }
  for (std::size_t i = 0; i < port.links.size(); ++i) {
    if (port.links[i].carries_payload()) path.hops.push_back(describe_hop(snapshot, port, i));
  }
  for (const UsedLink& used : used_links(snapshot, port)) {
    const auto hop = used.figure->link != nullptr
                         ? std::ranges::find(path.hops, to_string(used.figure->link->lower), &Hop::address)
                         : path.hops.end();
    if (hop != path.hops.end() && used.is_meant_to_be_busy && !used.is_uplink)
      hop->busy_from = used.figure->limits.busy_from;
  }
  for (const pci::Device& device : port.devices) {
    const bool counts_itself = snapshot.reads_devices && device.counts_itself();
    if (!counts_itself && !carries_payload(device.device_class)) continue;
    path.devices.push_back({to_string(device.address), device.name(),
                            device.id ? fmt::format("{:04x}:{:04x}", device.id->first, device.id->second) : "",
                            device.known_as.product, std::string(device.iommu_mode),
                            std::string(to_string(device.device_class)), counts_itself});
  }
  for (const Problem& problem : settings_faults(snapshot, port))
    path.faults.push_back({.kind = FaultKind::kSetting, .port = port.id, .problem = problem});
  return path;
}

}  // namespace pciemon::analysis
