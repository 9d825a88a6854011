#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "host/clock.h"

namespace pciemon::load {

/// How long reads took, in bands that are about 1 % wide. Its size does not grow with the run.
class Latencies {
 public:
  void add(Duration latency);
  void add(const Latencies& others);

  /// The seconds that this share of the reads did not exceed. Absent if too few were made for any to exceed it.
  [[nodiscard]] std::optional<double> percentile(double share) const;

 private:
  static constexpr std::size_t kBandsInADoubling = 64;

  std::array<std::uint64_t, 40 * kBandsInADoubling> reads_{};  // from a nanosecond to 18 minutes
};

}  // namespace pciemon::load
