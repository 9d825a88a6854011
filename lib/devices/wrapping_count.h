#pragma once

#include <utility>

#include "model/device_traffic.h"

namespace pciemon::devices {

/// Follows a GPU's two byte counters of 32 bits. At Gen4 x16 they wrap in 136 ms.
class WrappingCount {
 public:
  struct Answer {
    PerDirection<std::uint32_t> bytes{};
    TimePoint asked_at;
    TimePoint answered_at;
  };

  explicit WrappingCount(double line_rate) : shortest_wrap_(from_seconds(0x1p32 / line_rate)) {}

  [[nodiscard]] Duration time_between_readings() const { return shortest_wrap_ / 3; }

  /// If the readings may be a whole wrap apart, their time is left out.
  void add(const Answer& now, DeviceTraffic& totals) {
    const auto before = std::exchange(last_, now);
    totals.read_at = now.answered_at;
    if (!before) return;
    if (now.answered_at - before->asked_at >= shortest_wrap_) {
      totals.left_out += now.answered_at - before->answered_at;
      return;
    }
    for (const Direction direction : kDirections)
      totals.bytes.at(direction) += now.bytes.at(direction) - before->bytes.at(direction);
  }

 private:
  Duration shortest_wrap_;
  std::optional<Answer> last_;
};

}  // namespace pciemon::devices
