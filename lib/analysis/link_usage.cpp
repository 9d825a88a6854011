#include "analysis/link_usage.h"

#include "analysis/link_faults.h"

namespace pciemon::analysis {
namespace {

UsedLink used_link(const Machine& machine, const LinkFigure& figure, bool is_uplink) {
  const Port& port = *figure.port;
  if (figure.link == nullptr) return {&figure, devices_of(port)};
  const pci::Link& link = *figure.link;
  UsedLink used{&figure, devices_below(machine, port, link), is_uplink};
  const auto is_abandoned = [&](const KnownDevice& known) {
    return known.abandoned_since && !known.is_missing &&
           std::ranges::count(used.devices, known.address, &pci::Device::address) > 0;
  };
  used.is_meant_to_be_busy = port.kind == PortKind::kRootPort && !port.spare && figure.limits.busy_from > 0 &&
                             figure.trust != Trust::kDoubted && !link.is_dead() &&
                             std::ranges::none_of(machine.known_devices, is_abandoned) &&
                             (figure.why_silence_proves_nothing.empty() ||
                              link.device_class == pci::DeviceClass::kGpu);  // which dcgm-exporter may count
  used.could_lose_lanes =
      used.is_meant_to_be_busy && !is_uplink && link.working_lanes >= 4 && !link.onboard && !is_narrowed(link);
  return used;
}

}  // namespace

std::vector<UsedLink> used_links(const Snapshot& snapshot, const Port& port) {
  const auto figures = snapshot.figures_of(port);
  std::vector<UsedLink> links;
  bool has_card_without_figure = false;
  for (const LinkFigure& figure : figures) {
    const bool is_of_a_card = figure.link != nullptr ? figure.link->carries_payload() && !figure.link->leads_to_switch
                                                     : port.kind == PortKind::kRootBus;
    if (!is_of_a_card) continue;
    links.push_back(used_link(*snapshot.machine, figure, false));
    has_card_without_figure = has_card_without_figure || figure.source == FigureSource::kNone;
  }
  if (has_card_without_figure && port.has_switch() && figures.front().source != FigureSource::kNone)
    links.push_back(used_link(*snapshot.machine, figures.front(), true));
  return links;
}

Saturation saturation_of(const LinkFigure& figure, Direction direction) {
  if (figure.link == nullptr || figure.trust == Trust::kDoubted || (figure.carries_all() && !figure.is_of_whole_port))
    return Saturation::kNone;
  if (!is_saturated(figure.utilization_now(direction))) return Saturation::kNone;

  const auto narrows_it = [&](const pci::Link& link) {
    return is_narrowed(link) && (&link == figure.link || (figure.is_of_whole_port && link.carries_all));
  };
  const bool is_slow = figure.bytes_per_second.at(direction) <= figure.limit && figure.limit < figure.limits.capacity;
  const bool is_shared = figure.is_of_whole_port ? figure.port->has_switch() : figure.link->leads_to_switch;
  return is_slow || is_shared || std::ranges::any_of(figure.port->links, narrows_it) ? Saturation::kAvoidable
                                                                                     : Saturation::kOfAHealthyLink;
}

}  // namespace pciemon::analysis
