#include "views/tally.h"

#include <algorithm>

namespace pciemon::views {
namespace {

using sampling::PortTraffic;

constexpr Duration kEnoughForAMean = std::chrono::milliseconds(500);

PortSummary difference(const PortTraffic& before, const PortTraffic& after, PortStatus status, Duration time) {
  PortSummary summary{
      std::move(status), {}, {}, time, after.flows[iio::kDmaRead]->observed - before.flows[iio::kDmaRead]->observed};
  for (const iio::Flow flow : iio::kFlows) {
    if (after.flows.at(flow)) summary.flows.at(flow) = after.flows.at(flow)->estimate - before.flows.at(flow)->estimate;
  }
  for (const iio::Direction direction : iio::kDirections) {
    PortSummary::OneWay& way = summary.directions.at(direction);
    const sampling::Utilization& now = after.utilization.at(direction);
    std::ranges::transform(now.samples, before.utilization.at(direction).samples, way.samples.begin(), std::minus());
    // A port without a capacity has no sub-second samples, so its peak is that of the intervals.
    const auto capacity = summary.port.capacity;
    way.peak_bytes_per_second =
        now.recent_peak && capacity ? *now.recent_peak * *capacity : summary.port.bytes_per_second.at(direction);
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
  }
  for (const iio::Direction direction : iio::kDirections) {
    if (!summary.flows.at(iio::dma_flow(direction))) continue;
    PortSummary::OneWay& way = summary.directions.at(direction);
    for (const iio::Flow flow : iio::kFlows) {
      const auto& moved = summary.flows.at(flow);
      if (!moved || !iio::travels(flow, direction)) continue;
      way.bytes += moved->amount;
      way.mean_bytes_per_second = way.mean_bytes_per_second.value_or(0) + moved->amount / to_seconds(moved->time);
    }
    // A run can be too short for a sample, and no peak is below the mean.
    if (way.peak_bytes_per_second)
      way.peak_bytes_per_second = std::max(way.peak_bytes_per_second, way.mean_bytes_per_second);
  }
  return summary;
}

void accumulate(PortSummary& total, const PortSummary& more) {
  total.port = more.port;
  total.time += more.time;
  total.observed += more.observed;
  for (const iio::Flow flow : iio::kFlows) {
    if (const auto& moved = more.flows.at(flow))
      total.flows.at(flow) = *moved + total.flows.at(flow).value_or(sampling::Progress{});
  }
  for (const iio::Direction direction : iio::kDirections) {
    PortSummary::OneWay& way = total.directions.at(direction);
    way.peak_bytes_per_second =
        std::max(way.peak_bytes_per_second, more.directions.at(direction).peak_bytes_per_second);
    std::ranges::transform(way.samples, more.directions.at(direction).samples, way.samples.begin(), std::plus());
  }
}

}  // namespace

Duration PortSummary::left_out() const {
  // The kernel's clock and ours differ by less, and the longest gap that is filled is longer.
  constexpr Duration kJitter = std::chrono::milliseconds(250);
  Duration most{};
  for (const iio::Direction direction : iio::kDirections) {
    if (const auto& moved = flows.at(iio::dma_flow(direction))) most = std::max(most, time - moved->time);
  }
  return most > kJitter ? most : Duration::zero();
}

std::vector<PortSummary> Tally::add(std::shared_ptr<const sampling::Snapshot> snapshot) {
  std::vector<PortSummary> interval;
  for (const PortTraffic& after : snapshot->traffic) {
    PortStatus status = describe_port(*snapshot->machine, *after.port, &after);
    const auto before =
        std::ranges::find(last_->traffic, after.port->id, [](const PortTraffic& traffic) { return traffic.port->id; });
    const bool is_new = before == last_->traffic.end();
    if (!filter_.matches(status) || (is_new && !after.port->believed_empty) || snapshot->taken <= last_->taken)
      continue;
    const PortSummary summary = difference(is_new ? at_rest_before(after, snapshot->taken - last_->taken) : *before,
                                           after, std::move(status), snapshot->taken - last_->taken);
    accumulate(totals_[after.port->id], summary);
    interval.push_back(settled(summary));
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

}  // namespace pciemon::views
