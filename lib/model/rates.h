#pragma once

#include "model/channel_traffic.h"

/// What the rates of a port's flows amount to. Every view and metric asks here, and tests hold the Prometheus rules to
/// the same answers.
namespace pciemon {

/// Reads whose completions come in 64-byte pieces reach only 76 % of the line rate, so above this share of its limit a
/// link may be holding its devices back.
inline constexpr double kSaturatedShare = 0.7;
constexpr bool is_saturated(std::optional<double> utilization) { return utilization > kSaturatedShare; }

using FlowValues = PerFlow<std::optional<double>>;

/// Adds up the bytes or rates of the flows that travel in each direction. A direction whose DMA is unknown is absent.
DirectionValues direction_totals(const FlowValues& flows);

/// Bytes a second over the last interval.
DirectionValues direction_rates(const ChannelTraffic& traffic);

/// The part of those that is peer traffic. Absent until some has moved.
DirectionValues peer_rates(const ChannelTraffic& traffic);

/// A rate as a share of a capacity. It stops at 1: the link may have widened since it was last looked at.
std::optional<double> utilization(std::optional<double> bytes_per_second, std::optional<double> capacity);

/// Whether either direction reaches the port's busy threshold. A threshold of 0 means always busy.
bool is_busy(const DirectionValues& rates, double threshold);

/// What the traffic of a link, or of a port's links together, is measured against. All are bytes a second.
struct Limits {
  std::optional<double> capacity;
  std::optional<double> line_rate;
  std::optional<double> busy_from;
  bool may_rest = false;

  /// The line rate now, so that a port which fills a degraded link is shown as full. A GPU that is not `under_load`
  /// may be resting, and then it is the capacity.
  [[nodiscard]] std::optional<double> in_force(bool under_load) const {
    return (may_rest && !under_load) || !line_rate ? capacity : line_rate;
  }
};
Limits limits_of(const Port& port);
Limits limits_of(const pci::Link& link);

/// The bucket of the histogram for a utilisation.
std::size_t band_of(double utilization);

/// A rate above the limit shows that the link has sped up since it was read, and is measured against the capacity.
std::optional<double> utilization(std::optional<double> bytes_per_second, std::optional<double> limit,
                                  std::optional<double> capacity);

}  // namespace pciemon
