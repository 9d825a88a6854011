#include "iio/counting/unit_groups.h"

#include <utility>

namespace pciemon::iio {
namespace {

constexpr Duration kLongestSilence = std::chrono::seconds(20);
constexpr Duration kRepairInterval = std::chrono::seconds(1);

}  // namespace

// The kernel starts a group's clock before it programs the counters, which would make every short slice read low. So a
// slice is counted from a first reading, which also discards what the group counted if CPU hotplug let it run.
void UnitGroups::switch_to(const schedule::GroupSet& wanted) {
  for (const std::size_t group : running_) {
    if (!wanted.contains(group)) groups_[group].open.disable();
  }
  for (const std::size_t group : wanted) {
    if (running_.contains(group)) continue;
    groups_[group].open.enable();
    dead_ = !groups_[group].open.take() || dead_;
    groups_[group].continues = false;
    silent_for_ = {};
  }
  running_ = wanted;
}

std::span<const UnitGroups::Stint> UnitGroups::read(std::vector<Stint>& readings) {
  const std::size_t earlier = readings.size();
  for (const std::size_t group : running_) {
    const auto counted = groups_[group].open.take();
    dead_ = dead_ || !counted;
    if (!counted) break;
    readings.push_back({group, *counted, std::exchange(groups_[group].continues, true)});
    contended_ = contended_ || counted->running < counted->enabled;
    silent_for_ = counted->counts == decltype(counted->counts){} ? silent_for_ + counted->enabled : Duration::zero();
  }
  return std::span(readings).subspan(earlier);
}

void UnitGroups::reprogram() {
  for (const std::size_t group : running_) {
    groups_[group].open.disable();
    groups_[group].open.enable();
  }
  silent_for_ = {};
}

void UnitGroups::repair(TimePoint now) {
  // When the kernel moves events off a CPU that goes offline, it enables them all, and they crowd each other out.
  if (now >= next_repair_ && std::exchange(contended_, false)) {
    next_repair_ = now + kRepairInterval;
    for (std::size_t group = 0; group < groups_.size(); ++group) {
      if (!running_.contains(group)) groups_[group].open.disable();
    }
  }
  // A tool that clears the control registers leaves a group that counts nothing and reports no error. Programming a
  // silent group again loses nothing.
  if (silent_for_ >= kLongestSilence) reprogram();
}

}  // namespace pciemon::iio
