#include "estimate/link_figures.h"

#include <algorithm>

namespace pciemon::estimate {
namespace {

// Empty if their sum is all the traffic of these devices.
std::string why_own_counts_fall_short(const std::vector<const pci::Device*>& devices) {
  for (const pci::Device* device : devices) {
    if (device->moves_data() && !device->counts_itself()) return device->name() + " has no count of its own";
    if (device->has_virtual_functions) return device->name() + " does not count what guests move through it";
  }
  const auto has_counters = [](const pci::Device* device) { return device->counts_itself(); };
  return std::ranges::any_of(devices, has_counters) ? "" : "no device there has a count of its own";
}

bool is_being_counted(const Snapshot& snapshot, const std::string& port) {
  return std::ranges::any_of(snapshot.traffic, [&](const ChannelTraffic& channel) {
    const bool is_meant =
        port == kSomeUnattributedPort ? channel.port->kind == PortKind::kUnattributed : channel.port->id == port;
    return is_meant && channel.believable;
  });
}

PerDirection<double> bytes_of(const ChannelTraffic& channel) {
  FlowValues bytes;
  for (const Flow flow : kFlows) {
    if (const auto& counted = channel.flows.at(flow)) bytes.at(flow) = counted->bytes;
  }
  const DirectionValues totals = direction_totals(bytes);
  return {totals[kToDevice].value_or(0), totals[kFromDevice].value_or(0)};
}

}  // namespace

void LinkFigures::Totals::add_growth(const Totals& from, const Totals& to) {
  for (const Direction direction : kDirections) {
    bytes.at(direction) += to.bytes.at(direction) - from.bytes.at(direction);
    Utilization& way = utilization.at(direction);
    const Utilization& before = from.utilization.at(direction);
    const Utilization& now = to.utilization.at(direction);
    for (std::size_t band = 0; band < way.samples.size(); ++band)
      way.samples.at(band) += now.samples.at(band) - before.samples.at(band);
    way.sum += now.sum - before.sum;
    way.recent_peak = now.recent_peak;
    way.peaks = now.peaks;
  }
  watched += to.watched - from.watched;
  busy += to.busy - from.busy;
  limit = to.limit;
}

void LinkFigures::add_link(Link link, const std::vector<const pci::Device*>& devices) {
  std::vector<pci::Address> counting;
  link.why_no_own_counts = why_own_counts_fall_short(devices);
  for (const pci::Device* device : devices) {
    if (link.why_no_own_counts.empty() && device->counts_itself()) counting.push_back(device->address);
  }
  link.account = &accounts_[{link.port->id, link.is_whole_port ? std::nullopt : std::optional(link.link->lower)}];
  link.account->own.follow(std::move(counting), link.carries_all() ? limits_of(*link.port) : limits_of(*link.link));
  links_.push_back(std::move(link));
}

void LinkFigures::adopt(const Machine& machine) {
  links_.clear();
  for (const Port& port : machine.ports) {
    if (port.is_empty_slot()) continue;
    const pci::Link* top =
        port.kind != PortKind::kChipset && !port.links.empty() && port.address ? &port.links.front() : nullptr;
    add_link({&port, top, true}, devices_of(port));
    for (const pci::Link& link : port.links) {
      if (&link != top && link.carries_payload()) add_link({&port, &link}, devices_below(machine, port, link));
    }
  }
}

void LinkFigures::sample(const std::vector<DeviceTraffic>& devices, TimePoint now) {
  for (const Link& link : links_) link.account->own.add(devices, now);
}

// Both sources are followed all the time, and the figure gains what the chosen one has gained since the last report.
LinkFigure LinkFigures::figure_of(const Link& link, const Snapshot& snapshot) {
  Account& account = *link.account;
  const ChannelTraffic* channel = link.carries_all() ? snapshot.traffic_of(*link.port) : nullptr;
  Totals of_own{account.own.report(snapshot.taken), account.own.bytes()};
  Totals of_channel = channel != nullptr ? Totals{*channel, bytes_of(*channel)} : Totals{};

  LinkFigure figure;
  if (channel != nullptr && channel->believable) {
    account.figure.add_growth(account.last_of_channel, of_channel);
    figure = {account.figure};
    figure.source = FigureSource::kChannel;
    figure.trust = link.port->trust;
    figure.bytes = account.figure.bytes;
    figure.bytes_per_second = direction_rates(*channel);
  } else if (snapshot.reads_devices && link.why_no_own_counts.empty()) {
    account.figure.add_growth(account.last_of_own, of_own);
    figure = {account.figure};
    figure.source = FigureSource::kOwnCounts;
    figure.trust = Trust::kConfirmed;  // they need no mapping
    if (account.own.is_whole()) figure.bytes = account.figure.bytes;
    figure.bytes_per_second = account.own.rates();
  } else {
    figure.why_none = snapshot.reads_devices ? link.why_no_own_counts : "the devices' own counts are not read";
  }
  account.last_of_own = std::move(of_own);
  if (channel != nullptr) account.last_of_channel = std::move(of_channel);

  figure.port = link.port;
  figure.link = link.link;
  figure.is_of_whole_port = link.is_whole_port;
  if (link.carries_all() && link.port->trust == Trust::kDoubted) figure.trust = Trust::kDoubted;
  if (!link.port->counted_in.empty() && is_being_counted(snapshot, link.port->counted_in))
    figure.included_in = link.port->counted_in;
  return figure;
}

std::vector<LinkFigure> LinkFigures::report(const Snapshot& snapshot) {
  sample(snapshot.devices, snapshot.taken);
  std::vector<LinkFigure> figures;
  for (const Link& link : links_) {
    if (!link.port->believed_empty || snapshot.traffic_of(*link.port) != nullptr)
      figures.push_back(figure_of(link, snapshot));
  }
  return figures;
}

}  // namespace pciemon::estimate
