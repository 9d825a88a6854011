#pragma once

#include <algorithm>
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

  explicit WrappingCount(double line_rate) : line_rate_(line_rate), shortest_wrap_(from_seconds(0x1p32 / line_rate)) {}

  [[nodiscard]] Duration time_between_readings() const { return shortest_wrap_ / 3; }

  /// If the readings may be a whole wrap apart, their time is left out. So is a step that the link cannot have carried:
  /// any user can clear the counters, which looks like a wrap.
  void add(const Answer& now, DeviceTraffic& totals) {
    const auto before = std::exchange(last_, now);
    totals.read_at = now.answered_at;
    if (!before) return;
    const Duration longest_time = now.answered_at - before->asked_at;
    const auto is_impossible = [&](Direction direction) {
      return now.bytes.at(direction) - before->bytes.at(direction) > line_rate_ * to_seconds(longest_time);
    };
    if (longest_time >= shortest_wrap_ || std::ranges::any_of(kDirections, is_impossible)) {
      totals.left_out += now.answered_at - before->answered_at;
      return;
    }
    for (const Direction direction : kDirections)
      totals.bytes.at(direction) += now.bytes.at(direction) - before->bytes.at(direction);
  }

 private:
  double line_rate_;
  Duration shortest_wrap_;
  std::optional<Answer> last_;
};

}  // namespace pciemon::devices
