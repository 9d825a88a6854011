#include "analysis/rates.h"

#include <algorithm>

namespace pciemon::analysis {

DirectionValues direction_totals(const FlowValues& flows) {
  DirectionValues totals;
  for (const Direction direction : kDirections) {
    if (!flows.at(dma_flow(direction))) continue;
    double sum = 0;
    for (const Flow flow : kFlows) {
      if (travels(flow, direction)) sum += flows.at(flow).value_or(0);
    }
    totals.at(direction) = sum;
  }
  return totals;
}

DirectionValues direction_rates(const PortTraffic& traffic) {
  FlowValues rates;
  for (const Flow flow : kFlows) {
    if (const auto& counted = traffic.flows.at(flow)) rates.at(flow) = counted->bytes_per_second;
  }
  return direction_totals(rates);
}

std::optional<double> utilization(std::optional<double> bytes_per_second, std::optional<double> capacity) {
  if (!bytes_per_second || !(capacity > 0)) return std::nullopt;
  return std::clamp(*bytes_per_second / *capacity, 0.0, 1.0);
}

bool is_busy(const DirectionValues& rates, double threshold) { return std::ranges::max(rates) >= threshold; }

bool is_under_load(const Port& port, const DirectionValues& rates) {
  return port.busy_bytes_per_second > 0 && is_busy(rates, *port.busy_bytes_per_second);
}

bool is_saturated(const Port& port, std::optional<double> bytes_per_second) {
  // A rate above the line rate shows that an idle device has raised its speed since the links were read.
  const auto line_rate = bytes_per_second <= port.line_rate() ? port.line_rate() : port.capacity();
  return utilization(bytes_per_second, line_rate) > kSaturatedShare;
}

}  // namespace pciemon::analysis
