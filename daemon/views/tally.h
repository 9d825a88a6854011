#pragma once

#include "views/status.h"

namespace pciemon::views {

/// What one port did between two snapshots.
struct PortSummary {
  struct OneWay {
    double bytes = 0;
    std::optional<double> mean_bytes_per_second;  ///< Absent if too little was counted, and then `bytes` says nothing.
    std::optional<double> peak_bytes_per_second;
    decltype(sampling::Utilization::samples) samples{};
  };

  PortStatus port;
  /// The bytes, and the time that they stand for. Absent for a flow of which too little was counted.
  iio::PerFlow<std::optional<sampling::Progress>> flows;
  iio::PerDirection<OneWay> directions;
  Duration time{};
  Duration observed{};  ///< Of DMA reads.

  /// The time that is missing from the DMA totals, as after a stall.
  [[nodiscard]] Duration left_out() const;
};

/// Adds up the snapshots of a run. A port that comes or goes keeps what it had.
class Tally {
 public:
  Tally(std::shared_ptr<const sampling::Snapshot> start, Filter filter)
      : last_(std::move(start)), filter_(std::move(filter)) {}

  /// Returns what each port did since the snapshot before.
  std::vector<PortSummary> add(std::shared_ptr<const sampling::Snapshot> snapshot);
  [[nodiscard]] std::vector<PortSummary> totals() const;

 private:
  std::shared_ptr<const sampling::Snapshot> last_;
  Filter filter_;
  std::map<std::string, PortSummary> totals_;
};

}  // namespace pciemon::views
