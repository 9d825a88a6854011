#pragma once

#include <optional>

#include "model/progress.h"

namespace pciemon::estimate {

/// Below this rate, a flow is a trickle of short packets, whose rounding says nothing about bulk transfers.
inline constexpr double kBulkBytesPerSecond = 5e6;

/// What the counters saw of one flow between two readings.
struct Span {
  TimePoint end;
  Duration length{};
  /// It began at the reading that ended the flow's last span, so the kernel's clock alone times it.
  bool continues = false;
  std::optional<Progress> bytes{};  ///< With the time for which the counter ran, which a rival shortens.
  std::optional<Progress> proxy{};  ///< In bytes at the proxy's documented scale.
  /// The most by which the windows of `bytes` and `proxy` can differ, since they are read one after the other.
  Duration skew{};
  bool unknowable = false;  ///< Nothing may be estimated for this time.
  double mmio_bytes = 0;  ///< That went the same way while `bytes` was counted. A free-running proxy may include them.
};

/// Whether `amount` in `time` is within reach of something that moves at most `ceiling` a second. The kernel's times
/// and counts are not taken at the same instant, hence the slack.
inline bool is_possible(Progress moved, double ceiling) {
  constexpr double kSlackSeconds = 0.005;
  return moved.amount <= ceiling * (1.1 * to_seconds(moved.time) + kSlackSeconds);
}

}  // namespace pciemon::estimate
