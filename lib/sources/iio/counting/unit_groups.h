#pragma once

#include "estimate/flow_estimator.h"
#include "iio/schedule/group_set.h"
#include "sampling/open_group.h"

namespace pciemon::iio {

/// The open groups of one unit, and which of them run.
class UnitGroups {
 public:
  struct Group {
    sampling::OpenGroup open;
    estimate::FlowEstimator* total = nullptr;  ///< Only a custom event has one.
    bool continues = false;
  };

  struct Stint {
    std::size_t group = 0;
    perf::GroupCounts counted;
    bool continues = false;  ///< The group was running at the reading before this one, too.
  };

  /// In the order of the plan's groups, all disabled.
  explicit UnitGroups(std::vector<Group> groups) : groups_(std::move(groups)) {}

  [[nodiscard]] const schedule::GroupSet& running() const { return running_; }
  [[nodiscard]] estimate::FlowEstimator* total_of(std::size_t group) const { return groups_[group].total; }
  /// Makes these groups the running ones. What the others counted since they were last read is lost.
  void switch_to(const schedule::GroupSet& wanted);
  /// Appends what each running group has counted since it was last read, and returns that.
  std::span<const Stint> read(std::vector<Stint>& readings);
  /// Programs the running groups again, after something else has written the registers.
  void reprogram();
  /// Undoes what the kernel or another tool has done to the groups. To be called after read().
  void repair(TimePoint now);

  /// The kernel tore the groups down; only new ones can count again.
  [[nodiscard]] bool dead() const { return dead_; }

 private:
  std::vector<Group> groups_;
  schedule::GroupSet running_;
  bool dead_ = false;
  bool contended_ = false;
  Duration silent_for_{};
  TimePoint next_repair_;
};

}  // namespace pciemon::iio
