#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "host/clock.h"
#include "model/flow.h"

namespace pciemon {

/// Upper bounds of the utilisation histogram. A full link shows between 0.7 and 1, hence the detail from 0.7 on.
inline constexpr std::array<double, 10> kUtilizationBounds{0.01, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.8, 0.9, 1};

/// The highest rate of the samples from a moment on.
struct Peak {
  TimePoint since;
  double bytes_per_second = 0;
};

struct Utilization {
  std::array<std::uint64_t, kUtilizationBounds.size()> samples{};  ///< In each bucket, not cumulative.
  double sum = 0;
  std::optional<double> recent_peak;  ///< The highest sample of about the last minute.
  /// Of the same time, each later and lower than the one before. So any reader finds the peak since its last look.
  std::vector<Peak> peaks;

  [[nodiscard]] std::optional<double> recent_peak_bytes_per_second() const {
    return peaks.empty() ? std::nullopt : std::optional(peaks.front().bytes_per_second);
  }
};

/// How hard a link has been used.
struct Usage {
  PerDirection<Utilization> utilization{};
  std::optional<double> limit{};  ///< What utilisation is a share of: see Limits::in_force().
  Duration watched{};             ///< The time in which it was known whether the link was busy.
  Duration busy{};

  /// In either direction.
  [[nodiscard]] std::optional<double> recent_peak_bytes_per_second() const {
    return std::max(utilization[kToDevice].recent_peak_bytes_per_second(),
                    utilization[kFromDevice].recent_peak_bytes_per_second());
  }
};

}  // namespace pciemon
