#include "iio/counting/unit_groups.h"

#include <algorithm>
#include <utility>

namespace pciemon::iio {
namespace {

constexpr Duration kLongestSilence = std::chrono::seconds(20);
constexpr Duration kRepairInterval = std::chrono::seconds(1);

bool contains(const schedule::GroupSet& set, std::size_t group) { return std::ranges::count(set, group) > 0; }

}  // namespace

// The kernel starts a group's clock before it programs the counters, which would make every short slice read low. So a
// slice is counted from a first reading, which also discards what the group counted if CPU hotplug let it run.
void UnitGroups::switch_to(const schedule::GroupSet& wanted) {
  for (const std::size_t group : running_) {
    if (!contains(wanted, group)) groups_[group].disable();
  }
  for (const std::size_t group : wanted) {
    if (contains(running_, group)) continue;
    groups_[group].enable();
    dead_ = !groups_[group].take() || dead_;
    just_started_.push_back(group);
    silent_for_ = {};
  }
  running_ = wanted;
}

const std::vector<UnitGroups::Reading>& UnitGroups::read() {
  readings_.clear();
  for (const std::size_t group : running_) {
    const auto counted = groups_[group].take();
    dead_ = dead_ || !counted;
    if (!counted) break;
    readings_.push_back({group, *counted, !contains(just_started_, group)});
    contended_ = contended_ || counted->running < counted->enabled;
    silent_for_ = counted->counts == decltype(counted->counts){} ? silent_for_ + counted->enabled : Duration::zero();
  }
  just_started_.clear();
  return readings_;
}

void UnitGroups::reprogram() {
  for (const std::size_t group : running_) {
    groups_[group].disable();
    groups_[group].enable();
  }
  silent_for_ = {};
}

void UnitGroups::repair(TimePoint now) {
  // When the kernel moves events off a CPU that goes offline, it enables them all, and they crowd each other out.
  if (now >= next_repair_ && std::exchange(contended_, false)) {
    next_repair_ = now + kRepairInterval;
    for (std::size_t group = 0; group < groups_.size(); ++group) {
      if (!contains(running_, group)) groups_[group].disable();
    }
  }
  // A tool that clears the control registers leaves a group that counts nothing and reports no error. Programming a
  // silent group again loses nothing.
  if (silent_for_ >= kLongestSilence) reprogram();
}

}  // namespace pciemon::iio
