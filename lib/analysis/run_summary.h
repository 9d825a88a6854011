#pragma once

#include "analysis/run.h"

namespace pciemon::analysis {

/// A port that takes turns can lack its first and last steps.
inline constexpr double kNearlyTheWholeRun = 0.8;

/// One port over a whole recorded run.
struct RecordedPort {
  struct OneWay {
    Series series;
    std::optional<double> bytes;
    std::optional<double> mean;
    std::optional<double> high;  ///< See high_rate_of().
    /// The share of the time in each band of kUtilizationBounds. Empty for a port without a link.
    std::vector<double> bands;
  };

  const PathHistory* history = nullptr;
  PerDirection<OneWay> directions;
  bool is_by_own_count = false;  ///< It has no counters, and its figures are its devices'.
  /// From its first figure to its last, in seconds since the start. A device may come or go during a run.
  double measured_from = 0;
  double measured_until = 0;

  [[nodiscard]] const Path& path() const { return last_path(*history); }
  [[nodiscard]] double seconds() const { return measured_until - measured_from; }
  [[nodiscard]] double bytes() const {
    return directions[kToDevice].bytes.value_or(0) + directions[kFromDevice].bytes.value_or(0);
  }
};

/// The ports that match and have any figure, the busiest first. They point into `run`.
std::vector<RecordedPort> summarize_ports(const Run& run, const Filter& filter);

/// The sum of the ports' means, in which a port that came or went counts only for its own time.
std::optional<double> total_mean(const std::vector<RecordedPort>& ports, Direction direction);

}  // namespace pciemon::analysis
