#pragma once

#include <memory>

#include "model/snapshot.h"
#include "perf/perf.h"

namespace pciemon::sampling {

/// A perf group that is read by differences, and whose calls are counted.
class OpenGroup {
 public:
  OpenGroup(std::unique_ptr<perf::Group> group, Statistics& statistics)
      : group_(std::move(group)), statistics_(&statistics) {}

  void enable() {
    ++statistics_->perf_calls;
    group_->enable();
  }

  void disable() {
    ++statistics_->perf_calls;
    group_->disable();
  }

  /// What was counted since the last call; absent once the group is torn down. A count that fell comes out near 2^64.
  std::optional<perf::Reading> take() {
    ++statistics_->perf_calls;
    const auto total = group_->read();
    if (!total) {
      ++statistics_->failed_reads;
      return std::nullopt;
    }
    perf::Reading difference{total->enabled - last_.enabled, total->running - last_.running, {}};
    for (std::size_t i = 0; i < perf::kMaxGroupSize; ++i) difference.counts[i] = total->counts[i] - last_.counts[i];
    last_ = *total;
    return difference;
  }

 private:
  std::unique_ptr<perf::Group> group_;
  Statistics* statistics_;
  perf::Reading last_;
};

/// Whether `amount` in `running` is within reach of something that moves at most `ceiling` a second.
/// The kernel's times and counts are not taken at the same instant, hence the slack.
inline bool is_possible(double amount, Duration running, double ceiling) {
  constexpr double kSlackSeconds = 0.005;
  return amount <= ceiling * (1.1 * to_seconds(running) + kSlackSeconds);
}

}  // namespace pciemon::sampling
