#pragma once

#include <map>

#include "analysis/reading.h"

namespace pciemon::analysis {

/// What one port did between two snapshots.
struct PortSummary {
  struct OneWay {
    std::optional<double> bytes;  ///< Absent, like the means, if too little was counted.
    std::optional<double> mean_bytes_per_second;
    std::optional<double> mean_utilization;
    std::optional<double> peak_bytes_per_second;
    decltype(Utilization::samples) samples{};
  };

  PortStatus port;
  /// The bytes, and the time that they stand for. Absent for a flow of which too little was counted.
  PerFlow<std::optional<Progress>> flows;
  PerDirection<OneWay> directions;
  Duration time{};
  Duration observed{};  ///< Of DMA reads.
  Duration left_out{};  ///< The time that is missing from the DMA totals, as after a stall.

  bool writes_are_unsettled = false;  ///< At its end.

  /// By the devices' own counts, and by their addresses.
  std::map<std::string, PerDirection<Progress>> own{};

  /// The sum of `own`. Absent if no device has a figure.
  [[nodiscard]] std::optional<double> own_bytes(Direction direction) const;
  [[nodiscard]] std::optional<double> own_bytes_per_second(Direction direction) const;
  /// The share of the time in which DMA reads were counted and not estimated.
  [[nodiscard]] double coverage() const;
};

/// The sum of the ports. Where a port has no figure, its devices' own stand in.
struct TrafficTotal {
  PerDirection<std::optional<double>> bytes;
  PerDirection<std::optional<double>> bytes_per_second;
};

/// A direction in which a counted port has no figure has no total.
TrafficTotal total_of(const std::vector<PortSummary>& ports);

/// Adds up the readings of a run. A port that comes or goes keeps what it had.
class Tally {
 public:
  Tally(Reading start, Filter filter) : started_(start.taken), last_(std::move(start)), filter_(std::move(filter)) {}
  Tally(const std::shared_ptr<const Snapshot>& start, Filter filter) : Tally(take_reading(*start), std::move(filter)) {}

  /// Returns what each port did since the reading before. Across a restart of the daemon, that time is left out.
  std::vector<PortSummary> add(Reading reading);
  std::vector<PortSummary> add(const std::shared_ptr<const Snapshot>& snapshot) { return add(take_reading(*snapshot)); }

  [[nodiscard]] std::vector<PortSummary> totals() const;
  [[nodiscard]] const HostRates& host_rates_of_last_interval() const { return last_host_rates_; }
  [[nodiscard]] HostFigures host_totals() const;
  [[nodiscard]] Duration elapsed() const { return last_.taken - started_; }
  [[nodiscard]] const Reading& last() const { return last_; }

 private:
  void add_host(const Reading& reading, const std::map<std::string, double>& dma_by_stack);

  TimePoint started_;
  Reading last_;
  Filter filter_;
  std::map<std::string, PortSummary> totals_;
  HostRates last_host_rates_;
  std::map<HostKey, Progress> host_totals_;
  std::map<std::string, Progress> dma_while_iommu_counted_;  ///< By stack, of all its ports.
};

}  // namespace pciemon::analysis
