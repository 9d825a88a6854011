#pragma once

#include "analysis/run.h"

namespace pciemon::analysis {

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

  [[nodiscard]] const Path& path() const { return last_path(*history); }
  [[nodiscard]] double bytes() const {
    return directions[kToDevice].bytes.value_or(0) + directions[kFromDevice].bytes.value_or(0);
  }
};

/// The ports that match and have any figure, the busiest first. They point into `run`.
std::vector<RecordedPort> summarize_ports(const Run& run, const Filter& filter);

}  // namespace pciemon::analysis
