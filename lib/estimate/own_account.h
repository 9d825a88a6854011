#pragma once

#include <map>

#include "estimate/usage_account.h"
#include "model/device_traffic.h"

namespace pciemon::estimate {

/// The sum of what the devices below one link count themselves. It moves on only when each of them has been read again.
class OwnAccount {
 public:
  void follow(std::vector<pci::Address> devices, const Limits& limits);
  /// Takes the latest readings of all the host's devices. The same readings twice change nothing.
  void add(const std::vector<DeviceTraffic>& readings, TimePoint now);

  [[nodiscard]] bool has_devices() const { return !devices_.empty(); }
  /// Whether each device had a reading the last time.
  [[nodiscard]] bool is_current() const { return is_current_; }
  /// It never steps back, although devices come and go.
  [[nodiscard]] const PerDirection<Progress>& total() const { return total_; }
  /// Over about the last second.
  [[nodiscard]] DirectionValues rates() const { return is_current_ ? rates_ : DirectionValues{}; }
  Usage report(TimePoint now) { return usage_.report(now); }

 private:
  void advance_to(const std::vector<const DeviceTraffic*>& latest, TimePoint now);
  void sample(bool may_be_late, TimePoint now);

  std::vector<pci::Address> devices_;
  std::map<pci::Address, DeviceTraffic> last_readings_;
  TimePoint read_at_;
  bool is_current_ = false;
  PerDirection<Progress> total_{};
  PerDirection<Progress> at_last_sample_{};
  PerDirection<Progress> at_last_rate_{};
  DirectionValues rates_;
  UsageAccount usage_;
};

}  // namespace pciemon::estimate
