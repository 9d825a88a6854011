#pragma once

#include <optional>

#include "host/clock.h"
#include "host/problem.h"
#include "model/place.h"

namespace pciemon::sampling {

/// Whether a unit's counts can be believed. A tool that programs the registers itself, as Intel PCM does, resets the
/// counters, which the kernel reports as impossibly high counts. Between its resets they count the tool's events, which
/// look like traffic or like silence. So one impossible count costs one reading, and a second soon after costs them
/// all.
class RegisterHealth {
 public:
  static constexpr Duration kMemory = std::chrono::seconds(30);

  void note_impossible_count(TimePoint now) {
    if (last_impossible_ && now - *last_impossible_ < kMemory) spoiled_until_ = now + kMemory;
    last_impossible_ = now;
  }

  [[nodiscard]] bool is_spoiled(TimePoint now) const { return now < spoiled_until_; }

 private:
  std::optional<TimePoint> last_impossible_;
  TimePoint spoiled_until_;
};

/// `tool` is an example of a tool that programs this CPU's registers itself.
inline Problem spoiled_counts(const StackId& stack, const std::string& tool) {
  return {Problem::Kind::kSpoiledCounts, to_string(stack),
          "its counters keep giving counts that its links cannot carry, so its ports have no figures",
          "stop any tool that writes the counter registers directly, such as " + tool + ", and check the mapping"};
}

}  // namespace pciemon::sampling
