#include "analysis/tally.h"

#include <algorithm>

#include "analysis/own_traffic.h"
#include "analysis/rates.h"

namespace pciemon::analysis {
namespace {

constexpr Duration kEnoughForAMean = std::chrono::milliseconds(500);

PortSummary difference(const PortTraffic& before, const PortTraffic& after, PortStatus status, Duration time) {
  PortSummary summary{
      std::move(status), {}, {}, time, after.flows[kDmaRead]->observed - before.flows[kDmaRead]->observed};
  for (const Flow flow : kFlows) {
    const auto& now = after.flows.at(flow);
    if (!now) continue;
    // A peer flow appears with its first traffic, which all belongs to this interval.
    const auto& earlier = before.flows.at(flow);
    summary.flows.at(flow) = earlier ? now->estimate - earlier->estimate : Progress{now->estimate.amount, time};
    if (earlier && (flow == kDmaRead || flow == kDmaWrite))
      summary.left_out = std::max(summary.left_out, now->left_out - earlier->left_out);
  }
  for (const Direction direction : kDirections) {
    PortSummary::OneWay& way = summary.directions.at(direction);
    const Utilization& now = after.utilization.at(direction);
    std::ranges::transform(now.samples, before.utilization.at(direction).samples, way.samples.begin(), std::minus());
    way.peak_bytes_per_second = now.recent_peak_bytes_per_second;
  }
  return summary;
}

// A port that was believed empty appears with its first traffic, so all its bytes belong to the last interval.
PortTraffic at_rest_before(PortTraffic traffic, Duration interval) {
  for (auto& flow : traffic.flows) {
    if (!flow) continue;
    flow->estimate = {0, std::max(flow->estimate.time - interval, Duration::zero())};
    flow->observed -= from_seconds(to_seconds(interval) * flow->coverage.value_or(0));
  }
  return traffic;
}

PortSummary settled(PortSummary summary) {
  for (auto& flow : summary.flows) {
    // A flow that was not counted has no figure, which is not the same as no traffic.
    if (flow && (summary.observed <= Duration::zero() || flow->time < std::min(summary.time / 2, kEnoughForAMean)))
      flow.reset();
    // An estimate for an open gap can turn out a little high, and the next interval then takes it back.
    if (flow) flow->amount = std::max(flow->amount, 0.0);
    // With time left out, a zero is no measurement: the traffic may have been in that very time.
    if (flow && flow->amount == 0 && summary.left_out > Duration::zero()) flow.reset();
  }
  FlowValues bytes;
  FlowValues rates;
  for (const Flow flow : kFlows) {
    if (const auto& moved = summary.flows.at(flow)) {
      bytes.at(flow) = moved->amount;
      rates.at(flow) = moved->amount / to_seconds(moved->time);
    }
  }
  for (const Direction direction : kDirections) {
    PortSummary::OneWay& way = summary.directions.at(direction);
    way.bytes = direction_totals(bytes).at(direction);
    way.mean_bytes_per_second = direction_totals(rates).at(direction);
    way.mean_utilization = utilization(way.mean_bytes_per_second, summary.port.limit, summary.port.capacity);
    // A run can be too short for a sample, and no peak is below the mean.
    if (way.peak_bytes_per_second)
      way.peak_bytes_per_second = std::max(way.peak_bytes_per_second, way.mean_bytes_per_second);
  }
  return summary;
}

void accumulate(PortSummary& total, const PortSummary& more) {
  total.port = more.port;
  const Duration time_before = total.time;
  total.time += more.time;
  total.left_out += more.left_out;
  total.observed += more.observed;
  for (const auto& [address, moved] : more.own) {
    for (const Direction direction : kDirections)
      total.own[address].at(direction) = total.own[address].at(direction) + moved.at(direction);
  }
  for (const Flow flow : kFlows) {
    if (const auto& moved = more.flows.at(flow))
      total.flows.at(flow) =
          *moved + total.flows.at(flow).value_or(Progress{0, is_peer_flow(flow) ? time_before : Duration::zero()});
  }
  for (const Direction direction : kDirections) {
    PortSummary::OneWay& way = total.directions.at(direction);
    way.peak_bytes_per_second =
        std::max(way.peak_bytes_per_second, more.directions.at(direction).peak_bytes_per_second);
    std::ranges::transform(way.samples, more.directions.at(direction).samples, way.samples.begin(), std::plus());
  }
}

// Absent for a port that has no figures of either kind, or that has only just come.
std::optional<PortSummary> summarize(const Snapshot& before, const Snapshot& after, const Port& port,
                                     PortStatus status) {
  const Duration time = after.taken - before.taken;
  PortSummary summary{.port = std::move(status), .time = time};
  if (const PortTraffic* now = after.traffic_of(port)) {
    const auto earlier =
        std::ranges::find(before.traffic, port.id, [](const PortTraffic& traffic) { return traffic.port->id; });
    const bool is_new = earlier == before.traffic.end();
    if (is_new && !port.believed_empty) return std::nullopt;
    summary = difference(is_new ? at_rest_before(*now, time) : *earlier, *now, std::move(summary.port), time);
  } else if (summary.port.device_rows.empty()) {
    return std::nullopt;
  }
  for (const pci::Device& device : port.devices) {
    if (const auto moved = own_progress(before, after, device.address)) summary.own[to_string(device.address)] = *moved;
  }
  return summary;
}

}  // namespace

std::optional<double> PortSummary::own_bytes(Direction direction) const {
  std::optional<double> sum;
  for (const auto& device : own) sum = sum.value_or(0) + device.second.at(direction).amount;
  return sum;
}

std::optional<double> PortSummary::own_bytes_per_second(Direction direction) const {
  std::optional<double> sum;
  for (const auto& device : own) sum = sum.value_or(0) + device.second.at(direction).rate();
  return sum;
}

double PortSummary::coverage() const { return std::min(1.0, to_seconds(observed) / to_seconds(time)); }

std::vector<PortSummary> Tally::add(std::shared_ptr<const Snapshot> snapshot) {
  std::vector<PortSummary> interval;
  for (const Port* port : snapshot->listed_ports()) {
    PortStatus status = describe_port(*snapshot, *port);
    if (!filter_.matches(status) || snapshot->taken <= last_->taken) continue;
    const auto summary = summarize(*last_, *snapshot, *port, std::move(status));
    if (!summary) continue;
    accumulate(totals_[port->id], *summary);
    interval.push_back(settled(*summary));
  }
  last_ = std::move(snapshot);
  std::ranges::sort(interval, {}, [](const PortSummary& summary) { return summary.port.port; });
  return interval;
}

std::vector<PortSummary> Tally::totals() const {
  std::vector<PortSummary> totals;
  totals.reserve(totals_.size());
  for (const auto& entry : totals_) totals.push_back(settled(entry.second));
  return totals;
}

}  // namespace pciemon::analysis
