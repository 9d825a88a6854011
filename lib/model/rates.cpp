#include "model/rates.h"

#include <algorithm>

namespace pciemon {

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

DirectionValues direction_rates(const ChannelTraffic& traffic) {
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

DirectionValues peer_rates(const ChannelTraffic& traffic) {
  DirectionValues rates;
  for (const Direction direction : kDirections) {
    for (const Flow flow : kFlows) {
      const auto& counted = traffic.flows.at(flow);
      if (is_peer_flow(flow) && travels(flow, direction) && counted && counted->bytes_per_second)
        rates.at(direction) = rates.at(direction).value_or(0) + *counted->bytes_per_second;
    }
  }
  return rates;
}

Limits limits_of(const Port& port) {
  const auto may_rest = [](const pci::Link& link) { return link.carries_all && link.may_rest(); };
  return {port.capacity(), port.line_rate(), port.busy_bytes_per_second, std::ranges::any_of(port.links, may_rest)};
}

Limits limits_of(const pci::Link& link) {
  return {link.capacity(), link.current.line_rate(), link.busy_bytes_per_second, link.may_rest()};
}

std::size_t band_of(double utilization) {
  return static_cast<std::size_t>(std::ranges::lower_bound(kUtilizationBounds, utilization) -
                                  kUtilizationBounds.begin());
}

std::optional<double> utilization(std::optional<double> bytes_per_second, std::optional<double> limit,
                                  std::optional<double> capacity) {
  return utilization(bytes_per_second, bytes_per_second <= limit ? limit : capacity);
}

}  // namespace pciemon
