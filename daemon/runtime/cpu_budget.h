#pragma once

#include <algorithm>
#include <atomic>
#include <mutex>

#include "host/clock.h"

namespace pciemon {

/// Holds some kind of work to a share of one core. Work is charged once it is done, and the next waits until the time
/// has paid for it. What was not used in the last second is there to spend at once. Any thread may call it.
class CpuBudget {
 public:
  explicit CpuBudget(double share) : share_(share) {}

  void set_share(double share) { share_ = share; }

  /// Returns when all work up to now will have been paid for, which may be in the past.
  TimePoint charge(Duration cpu_time, TimePoint now) {
    const std::lock_guard lock(mutex_);
    return paid_at_ = paid_with(cpu_time, now);
  }

  /// Whether this much could be done without a debt.
  [[nodiscard]] bool can_afford(Duration cpu_time, TimePoint now) const {
    const std::lock_guard lock(mutex_);
    return paid_with(cpu_time, now) <= now;
  }

  [[nodiscard]] Duration time_to_pay_for(Duration cpu_time) const {
    return from_seconds(to_seconds(cpu_time) / share_);
  }

 private:
  static constexpr Duration kLongestSaving = std::chrono::seconds(1);

  [[nodiscard]] TimePoint paid_with(Duration cpu_time, TimePoint now) const {
    return std::max(paid_at_, now - kLongestSaving) + time_to_pay_for(cpu_time);
  }

  std::atomic<double> share_;
  mutable std::mutex mutex_;
  TimePoint paid_at_;
};

}  // namespace pciemon
