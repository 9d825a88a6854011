#include "views/tally.h"

#include <algorithm>

namespace pciemon::views {
namespace {

using sampling::PortTraffic;

double estimated_bytes(const sampling::FlowTraffic& flow) { return flow.bytes + flow.pending_bytes; }

PortSummary difference(const PortTraffic& before, const PortTraffic& after, PortStatus status, Duration time) {
  PortSummary summary{
      std::move(status), {}, {}, time, after.flows[iio::kDmaRead]->observed - before.flows[iio::kDmaRead]->observed};
  for (const iio::Flow flow : iio::kFlows) {
    if (after.flows.at(flow))
      summary.bytes.at(flow) = estimated_bytes(*after.flows.at(flow)) - estimated_bytes(*before.flows.at(flow));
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

// An estimate for an open gap can turn out a little high, and the next interval then takes it back.
PortSummary settled(PortSummary summary) {
  for (const iio::Flow flow : iio::kFlows) {
    auto& bytes = summary.bytes.at(flow);
    if (bytes) bytes = std::max(*bytes, 0.0);
    for (const iio::Direction direction : iio::kDirections) {
      if (iio::travels(flow, direction)) summary.directions.at(direction).bytes += bytes.value_or(0);
    }
  }
  // A run can be too short for a sample, and no peak is below the mean.
  for (PortSummary::OneWay& way : summary.directions) {
    if (way.peak_bytes_per_second)
      way.peak_bytes_per_second = std::max(*way.peak_bytes_per_second, way.bytes / to_seconds(summary.time));
  }
  return summary;
}

void accumulate(PortSummary& total, const PortSummary& more) {
  total.port = more.port;
  total.time += more.time;
  total.observed += more.observed;
  for (const iio::Flow flow : iio::kFlows) {
    if (more.bytes.at(flow)) total.bytes.at(flow) = total.bytes.at(flow).value_or(0) + *more.bytes.at(flow);
  }
  for (const iio::Direction direction : iio::kDirections) {
    PortSummary::OneWay& way = total.directions.at(direction);
    way.peak_bytes_per_second =
        std::max(way.peak_bytes_per_second, more.directions.at(direction).peak_bytes_per_second);
    std::ranges::transform(way.samples, more.directions.at(direction).samples, way.samples.begin(), std::plus());
  }
}

}  // namespace

std::vector<PortSummary> Tally::add(std::shared_ptr<const sampling::Snapshot> snapshot) {
  std::vector<PortSummary> interval;
  for (const PortTraffic& after : snapshot->traffic) {
    PortStatus status = describe_port(*snapshot->machine, *after.port, &after);
    const auto before =
        std::ranges::find(last_->traffic, after.port->id, [](const PortTraffic& traffic) { return traffic.port->id; });
    if (!filter_.matches(status) || before == last_->traffic.end() || snapshot->taken <= last_->taken) continue;
    const PortSummary summary = difference(*before, after, std::move(status), snapshot->taken - last_->taken);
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
