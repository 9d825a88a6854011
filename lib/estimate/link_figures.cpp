#include "estimate/link_figures.h"

#include <algorithm>
#include <utility>

namespace pciemon::estimate {
namespace {

constexpr Duration kLongestSample = std::chrono::seconds(1);

// Empty if their sum is all the traffic of these devices.
std::string why_own_counts_fall_short(const std::vector<const pci::Device*>& devices) {
  for (const pci::Device* device : devices) {
    if ((device->moves_data() || device->counts_itself()) && device->own_count.kind < pci::OwnCount::kBypassable)
      return device->name() + " " + device->own_count.why_not_whole;
  }
  const auto has_counters = [](const pci::Device* device) { return device->counts_itself(); };
  return std::ranges::any_of(devices, has_counters) ? "" : "no device there has a count of its own";
}

bool is_being_counted(const Snapshot& snapshot, const std::string& port) {
  return std::ranges::any_of(snapshot.channels, [&](const ChannelTraffic& channel) {
    return port == kSomeUnattributedPort ? channel.port->kind == PortKind::kUnattributed : channel.port->id == port;
  });
}

Figure totals_of(const ChannelTraffic& channel) {
  Figure totals{channel};
  for (const Flow flow : kFlows) {
    const FlowTraffic counted = channel.flows.at(flow).value_or(FlowTraffic{});
    totals.flows.at(flow) = counted.estimate;
    for (const Direction direction : kDirections) {
      if (!travels(flow, direction)) continue;
      totals.bytes.at(direction) += counted.bytes;
      totals.traffic.at(direction) +=
          {counted.estimate.amount, flow == dma_flow(direction) ? counted.estimate.time : Duration::zero()};
    }
  }
  totals.observed = channel.flows[kDmaRead].value().observed;
  totals.left_out = std::max(channel.flows[kDmaRead]->left_out, channel.flows[kDmaWrite].value().left_out);
  return totals;
}

// The peaks and the limit are of the moment, and not sums, so those of the gain replace the earlier ones.
void add_usage(Usage& usage, const Usage& gain) {
  for (const Direction direction : kDirections) {
    Utilization sum = gain.utilization.at(direction);
    std::ranges::transform(sum.samples, usage.utilization.at(direction).samples, sum.samples.begin(), std::plus());
    sum.sum += usage.utilization.at(direction).sum;
    usage.utilization.at(direction) = std::move(sum);
  }
  usage.watched += gain.watched;
  usage.busy += gain.busy;
  usage.limit = gain.limit;
}

void subtract_usage(Usage& usage, const Usage& before) {
  for (const Direction direction : kDirections) {
    Utilization& way = usage.utilization.at(direction);
    std::ranges::transform(way.samples, before.utilization.at(direction).samples, way.samples.begin(), std::minus());
    way.sum -= before.utilization.at(direction).sum;
  }
  usage.watched -= before.watched;
  usage.busy -= before.busy;
}

void add_gain(Figure& figure, const Figure& gain, bool is_repeated) {
  add_usage(figure, gain);
  for (const Direction direction : kDirections) {
    figure.bytes.at(direction) += gain.bytes.at(direction);
    figure.traffic.at(direction) += gain.traffic.at(direction);
    figure.partial.at(direction) += gain.partial.at(direction);
    if (is_repeated) figure.repeated.at(direction) += gain.traffic.at(direction) + gain.partial.at(direction);
  }
  for (const Flow flow : kFlows) figure.flows.at(flow) += gain.flows.at(flow);
  figure.observed += gain.observed;
  figure.left_out += gain.left_out;
}

}  // namespace

void LinkFigures::add_link(LinkFigure description, const std::vector<const pci::Device*>& devices) {
  description.limits = description.carries_all() ? limits_of(*description.port) : limits_of(*description.link);
  description.why_none = why_own_counts_fall_short(devices);
  std::vector<pci::Address> counting;
  for (const pci::Device* device : devices) {
    if (device->counts_itself()) counting.push_back(device->address);
    if (device->own_count.kind == pci::OwnCount::kBypassable)
      description.why_silence_proves_nothing = device->name() + " " + device->own_count.why_not_whole;
  }
  if (!description.why_none.empty()) description.why_silence_proves_nothing = description.why_none;
  Account& account = accounts_[description.place()];
  account.is_gone = false;
  account.own.follow(std::move(counting), description.limits);
  links_.push_back({std::move(description), &account});
}

void LinkFigures::adopt(const Machine& machine) {
  links_.clear();
  for (auto& entry : accounts_) entry.second.is_gone = true;
  for (const Port& port : machine.ports) {
    if (port.is_empty_slot()) continue;
    const pci::Link* top =
        port.kind != PortKind::kChipset && !port.links.empty() && port.address ? &port.links.front() : nullptr;
    add_link({{}, &port, top, true}, devices_of(port));
    for (const pci::Link& link : port.links) {
      if (&link != top && link.carries_payload()) add_link({{}, &port, &link}, devices_below(machine, port, link));
    }
  }
}

void LinkFigures::sample(const std::vector<DeviceTraffic>& devices, TimePoint now) {
  for (const Link& link : links_) link.account->own.add(devices, now);
}

Figure LinkFigures::take_gain_of(const ChannelTraffic& channel) {
  Figure& last = last_of_channels_[channel.port->id];
  Figure gain = totals_of(channel);
  if (channel.writes_are_unsettled) {  // so their time comes later too, with their bytes
    gain.traffic[kFromDevice] = last.traffic[kFromDevice];
    gain.flows[kDmaWrite] = last.flows[kDmaWrite];
  }
  if (!channel.flows[kMmioRead]) gain.flows[kMmioRead] = last.flows[kMmioRead];  // it has been withheld
  const Figure before = std::exchange(last, gain);
  subtract_usage(gain, before);
  std::ranges::transform(gain.bytes, before.bytes, gain.bytes.begin(), std::minus());
  std::ranges::transform(gain.traffic, before.traffic, gain.traffic.begin(), std::minus());
  std::ranges::transform(gain.flows, before.flows, gain.flows.begin(), std::minus());
  gain.observed -= before.observed;
  gain.left_out -= before.left_out;
  return gain;
}

// Both sources are followed all the time, and the figure gains what the chosen one has gained since the last report.
LinkFigure LinkFigures::figure_of(const Link& link, const Snapshot& snapshot, const Figure& gain_of_channel) const {
  LinkFigure figure = link.description;
  const Port& port = *figure.port;
  Account& account = *link.account;
  const ChannelTraffic* channel = figure.carries_all() ? snapshot.channel_of(port) : nullptr;
  if (!snapshot.reads_devices) figure.why_none = "the devices' own counts are not read";
  if (!port.counted_in.empty() && is_being_counted(snapshot, port.counted_in)) figure.included_in = port.counted_in;

  Figure own_gain{account.own.report(snapshot.taken)};
  subtract_usage(own_gain, std::exchange(account.last_own_usage, own_gain));
  std::ranges::transform(account.own.total(), account.figure.own, own_gain.traffic.begin(), std::minus());
  account.figure.own = account.own.total();
  if (own_gain.traffic.front().time > Duration::zero()) {
    // Own counts lag, so their first step after a change of source is partly of the time before it.
    const FigureSource before = std::exchange(account.source_since_own_step, FigureSource::kOwnCounts);
    if (before == FigureSource::kNone) own_gain.partial = own_gain.traffic;
    if (before != FigureSource::kOwnCounts) own_gain.traffic = {};
  }
  if (!figure.why_silence_proves_nothing.empty()) own_gain.watched = own_gain.busy;
  own_gain.bytes = {own_gain.traffic[kToDevice].amount, own_gain.traffic[kFromDevice].amount};
  figure.own_bytes_per_second = account.own.rates();

  if (channel != nullptr) {
    add_gain(account.figure, gain_of_channel, false);
    // Earlier peaks may be those of a neighbour that has gone, or of counts that were withheld.
    for (Utilization& way : account.figure.utilization)
      std::erase_if(way.peaks,
                    [&](const Peak& peak) { return peak.since <= account.without_channel_until + kLongestSample; });
    account.source_since_own_step = FigureSource::kChannel;
    figure.source = FigureSource::kChannel;
    figure.is_current = true;
    figure.trust = port.trust;
    figure.bytes_per_second = direction_rates(*channel);
    figure.why_none.clear();
    figure.why_silence_proves_nothing.clear();
  } else if (figure.why_none.empty()) {
    add_gain(account.figure, own_gain, !figure.included_in.empty());
    figure.source = FigureSource::kOwnCounts;
    figure.is_current = account.own.is_current();
    figure.trust = Trust::kConfirmed;  // they need no mapping
    figure.bytes_per_second = figure.own_bytes_per_second;
  } else {
    const bool is_withheld = std::ranges::count(snapshot.withheld, &port, &ChannelTraffic::port) > 0;
    const Duration left_out = is_withheld ? snapshot.taken - reported_at_.value_or(snapshot.taken) : Duration::zero();
    std::ranges::transform(own_gain.partial, own_gain.traffic, own_gain.partial.begin(), std::plus());
    Figure gain{.partial = own_gain.partial, .left_out = left_out};
    gain.watched = gain.busy = own_gain.busy;  // a partial count still proves that the link works
    add_gain(account.figure, gain, !figure.included_in.empty());
    if (snapshot.reads_devices && account.own.has_devices()) account.source_since_own_step = FigureSource::kNone;
  }
  if (channel == nullptr) account.without_channel_until = snapshot.taken;
  if (figure.carries_all() && port.trust == Trust::kDoubted) figure.trust = Trust::kDoubted;
  static_cast<Figure&>(figure) = account.figure;
  return figure;
}

void LinkFigures::report(Snapshot& snapshot) {
  sample(snapshot.devices, snapshot.taken);
  for (const ChannelTraffic& channel : snapshot.withheld) take_gain_of(channel);  // no figure ever gets it

  snapshot.links.reserve(links_.size());
  Figure gain_of_channel;
  for (const Link& link : links_) {
    const Port& port = *link.description.port;
    const ChannelTraffic* channel = snapshot.channel_of(port);
    if (channel != nullptr && link.description.is_of_whole_port) gain_of_channel = take_gain_of(*channel);
    const bool has_had_traffic = channel != nullptr || link.account->figure.traffic.front().time > Duration::zero();
    if (has_had_traffic || !port.believed_empty) snapshot.links.push_back(figure_of(link, snapshot, gain_of_channel));
  }
  reported_at_ = snapshot.taken;
  for (const auto& [place, account] : accounts_) {
    if (account.is_gone) snapshot.former_figures[place] = account.figure;
  }
}

}  // namespace pciemon::estimate
