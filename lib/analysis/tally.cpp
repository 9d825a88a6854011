#include "analysis/tally.h"

#include <algorithm>

#include "model/rates.h"

namespace pciemon::analysis {
namespace {

constexpr Duration kEnoughForAMean = std::chrono::milliseconds(500);
// Writes stay unsettled for at most a second, which is negligible in a run of this length.
constexpr Duration kLongEnoughForUnsettledWrites = std::chrono::seconds(60);

PortSummary difference(const ChannelTraffic& before, const ChannelTraffic& after, PortStatus status, Duration time) {
  PortSummary summary{
      std::move(status), {}, {}, time, after.flows[kDmaRead]->observed - before.flows[kDmaRead]->observed};
  summary.writes_are_unsettled = after.writes_are_unsettled;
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
    way.peak_bytes_per_second = now.recent_peak_bytes_per_second();
  }
  return summary;
}

// A port that was believed empty appears with its first traffic, so all its bytes belong to the last interval.
ChannelTraffic at_rest_before(ChannelTraffic traffic, Duration interval) {
  for (auto& flow : traffic.flows) {
    if (!flow) continue;
    flow->estimate = {0, std::max(flow->estimate.time - interval, Duration::zero())};
    flow->observed -= from_seconds(to_seconds(interval) * flow->coverage.value_or(0));
  }
  return traffic;
}

PortSummary settled(PortSummary summary) {
  if (summary.writes_are_unsettled && summary.time < kLongEnoughForUnsettledWrites) summary.flows[kDmaWrite].reset();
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
  total.writes_are_unsettled = more.writes_are_unsettled;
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
std::optional<PortSummary> summarize(const Reading& before, const Reading& after, const PortReading& port) {
  const Duration time = after.taken - before.taken;
  PortSummary summary{.port = port.status, .time = time};
  if (!port.traffic && port.status.device_rows.empty()) return std::nullopt;
  if (after.counting_since != before.counting_since) {
    summary.left_out = time;
    return summary;
  }
  if (port.traffic) {
    const auto earlier = std::ranges::find_if(
        before.ports, [&](const PortReading& other) { return other.traffic && other.status.port == port.status.port; });
    const bool is_new = earlier == before.ports.end();
    if (is_new && !port.believed_empty) return std::nullopt;
    summary =
        difference(is_new ? at_rest_before(*port.traffic, time) : *earlier->traffic, *port.traffic, port.status, time);
  }
  for (const DeviceStatus& device : port.status.device_rows) {
    const auto address = pci::parse_address(device.address);
    if (const auto moved = address ? own_progress(before.devices, after.devices, *address) : std::nullopt)
      summary.own[device.address] = *moved;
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

TrafficTotal total_of(const std::vector<PortSummary>& ports) {
  TrafficTotal total;
  for (const Direction direction : kDirections) {
    double bytes = 0;
    double rate = 0;
    bool is_whole = !ports.empty();
    for (const PortSummary& port : ports) {
      const PortSummary::OneWay& way = port.directions.at(direction);
      is_whole = is_whole && (way.bytes || !port.port.is_counted);
      bytes += way.bytes.value_or(port.own_bytes(direction).value_or(0));
      rate += way.mean_bytes_per_second.value_or(port.own_bytes_per_second(direction).value_or(0));
    }
    if (!is_whole) continue;
    total.bytes.at(direction) = bytes;
    total.bytes_per_second.at(direction) = rate;
  }
  return total;
}

void Tally::add_host(const Reading& reading, const std::map<std::string, double>& dma_by_stack) {
  last_host_rates_ = reading.host_ceilings;
  for (const auto& [key, count] : reading.host_counts) {
    const auto earlier = last_.host_counts.find(key);
    if (earlier == last_.host_counts.end() || reading.counting_since != last_.counting_since) continue;
    const Progress moved = count - earlier->second;
    if (moved.time <= Duration::zero()) continue;
    last_host_rates_[key] = std::max(moved.rate(), 0.0);
    host_totals_[key] = host_totals_[key] + moved;
    if (const auto dma = dma_by_stack.find(key.first); key.second == kIommuWalkReads && dma != dma_by_stack.end()) {
      Progress& total = dma_while_iommu_counted_[key.first];
      total = total + Progress{dma->second * to_seconds(moved.time), moved.time};
    }
  }
}

std::vector<PortSummary> Tally::add(Reading reading) {
  std::vector<PortSummary> interval;
  if (reading.taken <= last_.taken) return interval;
  std::map<std::string, double> dma_by_stack;
  for (const PortReading& port : reading.ports) {
    const auto summary = summarize(last_, reading, port);
    if (!summary) continue;
    PortSummary figures = settled(*summary);
    for (const PortSummary::OneWay& way : figures.directions)
      dma_by_stack[port.path.stack] += way.mean_bytes_per_second.value_or(0);
    if (!filter_.matches(port.status)) continue;
    accumulate(totals_[port.status.port], *summary);
    interval.push_back(std::move(figures));
  }
  add_host(reading, dma_by_stack);
  last_ = std::move(reading);
  std::ranges::sort(interval, {}, [](const PortSummary& summary) { return summary.port.port; });
  return interval;
}

HostFigures Tally::host_totals() const {
  HostRates rates = last_.host_ceilings;
  for (const auto& [key, total] : host_totals_) rates[key] = total.rate();
  std::map<std::string, double> dma;
  for (const PortReading& port : last_.ports) {
    const auto counted = dma_while_iommu_counted_.find(port.path.stack);
    if (counted != dma_while_iommu_counted_.end() && filter_.matches(port.status))
      dma[counted->first] = counted->second.rate();
  }
  return figures_of_host(rates, dma);
}

std::vector<PortSummary> Tally::totals() const {
  std::vector<PortSummary> totals;
  totals.reserve(totals_.size());
  for (const auto& entry : totals_) totals.push_back(settled(entry.second));
  return totals;
}

}  // namespace pciemon::analysis
