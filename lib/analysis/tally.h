#pragma once

#include <map>

#include "analysis/status.h"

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

  /// By the devices' own counts, and by their addresses.
  std::map<std::string, PerDirection<Progress>> own{};

  /// The sum of `own`. Absent if no device has a figure.
  [[nodiscard]] std::optional<double> own_bytes(Direction direction) const;
  [[nodiscard]] std::optional<double> own_bytes_per_second(Direction direction) const;
  /// The share of the time in which DMA reads were counted and not estimated.
  [[nodiscard]] double coverage() const;
};

/// Adds up the snapshots of a run. A port that comes or goes keeps what it had.
class Tally {
 public:
  Tally(std::shared_ptr<const Snapshot> start, Filter filter)
      : started_(start->taken), last_(std::move(start)), filter_(std::move(filter)) {}

  /// Returns what each port did since the snapshot before.
  std::vector<PortSummary> add(std::shared_ptr<const Snapshot> snapshot);
  [[nodiscard]] std::vector<PortSummary> totals() const;
  [[nodiscard]] Duration elapsed() const { return last_->taken - started_; }

 private:
  TimePoint started_;
  std::shared_ptr<const Snapshot> last_;
  Filter filter_;
  std::map<std::string, PortSummary> totals_;
};

}  // namespace pciemon::analysis
