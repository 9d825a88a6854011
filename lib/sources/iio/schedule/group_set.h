#pragma once

#include <array>
#include <cstddef>

namespace pciemon::schedule {

/// Groups that run at the same time, as indices into UnitPlan::groups. No more than two fit a unit's counters. It is
/// not a vector, because each switch handles several of these with cold caches.
class GroupSet {
 public:
  GroupSet() = default;
  GroupSet(std::size_t group) : groups_{group, 0}, size_(1) {}
  GroupSet(std::size_t first, std::size_t second) : groups_{first, second}, size_(2) {}

  [[nodiscard]] auto begin() const { return groups_.begin(); }
  [[nodiscard]] auto end() const { return groups_.begin() + size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] std::size_t front() const { return groups_.front(); }
  [[nodiscard]] bool contains(std::size_t group) const {
    return (size_ > 0 && groups_[0] == group) || (size_ > 1 && groups_[1] == group);
  }

  bool operator==(const GroupSet&) const = default;

 private:
  std::array<std::size_t, 2> groups_{};
  std::ptrdiff_t size_ = 0;
};

}  // namespace pciemon::schedule
