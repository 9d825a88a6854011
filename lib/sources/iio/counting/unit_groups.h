#pragma once

#include "iio/schedule/cycle.h"
#include "sampling/open_group.h"

namespace pciemon::iio {

/// The open groups of one unit, and which of them run.
class UnitGroups {
 public:
  struct Reading {
    std::size_t group = 0;
    perf::Reading counted;
    bool continues = false;  ///< The group was running at the reading before this one, too.
  };

  /// In the order of the plan's groups, all disabled.
  explicit UnitGroups(std::vector<sampling::OpenGroup> groups) : groups_(std::move(groups)) {}

  [[nodiscard]] const schedule::GroupSet& running() const { return running_; }
  /// Makes these groups the running ones. What the others counted since they were last read is lost.
  void switch_to(const schedule::GroupSet& wanted);
  /// What each running group has counted since it was last read.
  const std::vector<Reading>& read();
  /// Programs the running groups again, after something else has written the registers.
  void reprogram();
  /// Undoes what the kernel or another tool has done to the groups. To be called after read().
  void repair(TimePoint now);

  /// The kernel tore the groups down; only new ones can count again.
  [[nodiscard]] bool dead() const { return dead_; }

 private:
  std::vector<sampling::OpenGroup> groups_;
  schedule::GroupSet running_;
  schedule::GroupSet just_started_;
  std::vector<Reading> readings_;
  bool dead_ = false;
  bool contended_ = false;
  Duration silent_for_{};
  TimePoint next_repair_;
};

}  // namespace pciemon::iio
