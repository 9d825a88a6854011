#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

namespace pciemon::sim {

/// One flow of one device: a steady base, bursts on top, and a slow swell. Times are in seconds.
struct Traffic {
  double bytes_per_second = 0;
  double burst_bytes_per_second = 0;
  double burst_period = 1;
  double burst_length = 0;
  double swell = 0;  ///< The base varies by this fraction, up to 1.
  double swell_period = 60;

  /// The bytes moved in the first `time` seconds.
  [[nodiscard]] double moved(double time) const {
    double bytes = bytes_per_second * time;
    if (burst_length > 0) {
      const double bursts = std::floor(time / burst_period);
      bytes += burst_bytes_per_second * (bursts * burst_length + std::min(time - bursts * burst_period, burst_length));
    }
    if (swell > 0) {
      const double frequency = 2 * std::numbers::pi / swell_period;
      bytes += bytes_per_second * swell * (1 - std::cos(frequency * time)) / frequency;
    }
    return bytes;
  }
};

}  // namespace pciemon::sim
