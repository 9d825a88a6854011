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
    ++statistics_->enables;
    group_->enable();
  }

  void disable() {
    ++statistics_->perf_calls;
    group_->disable();
  }

  /// What was counted since the group was opened; absent once it is torn down.
  std::optional<perf::GroupCounts> read_totals() {
    ++statistics_->perf_calls;
    const auto total = group_->read();
    if (!total) ++statistics_->failed_reads;
    return total;
  }

  /// What was counted since the last call. A count that fell comes out near 2^64.
  std::optional<perf::GroupCounts> take() {
    const auto total = read_totals();
    if (!total) return std::nullopt;
    perf::GroupCounts difference{total->enabled - last_.enabled, total->running - last_.running, {}};
    for (std::size_t i = 0; i < perf::kMaxGroupSize; ++i) difference.counts[i] = total->counts[i] - last_.counts[i];
    last_ = *total;
    return difference;
  }

 private:
  std::unique_ptr<perf::Group> group_;
  Statistics* statistics_;
  perf::GroupCounts last_;
};

}  // namespace pciemon::sampling
