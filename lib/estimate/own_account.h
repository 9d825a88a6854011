#pragma once

#include <map>

#include "estimate/usage_account.h"
#include "model/device_traffic.h"

namespace pciemon::estimate {

/// The sum of what the devices below one link count themselves.
class OwnAccount {
 public:
  void follow(std::vector<pci::Address> devices, const Limits& limits);

  /// Takes the latest readings of all the host's devices. The same readings twice change nothing.
  void add(const std::vector<DeviceTraffic>& readings, TimePoint now);

  /// Whether each device had a reading the last time.
  [[nodiscard]] bool is_whole() const { return is_whole_; }
  /// They never step back, although devices come and go.
  [[nodiscard]] const PerDirection<double>& bytes() const { return bytes_; }
  /// Over about the last second.
  [[nodiscard]] DirectionValues rates() const { return is_whole_ ? rates_ : DirectionValues{}; }
  Usage report(TimePoint now) { return usage_.report(now); }

 private:
  using Counter = std::pair<pci::Address, CounterSource>;
  struct Mark {
    TimePoint time;
    PerDirection<double> bytes{};
  };

  void sample(TimePoint read_at, bool may_be_late, TimePoint now);

  std::vector<pci::Address> devices_;
  std::map<Counter, PerDirection<double>> last_counts_;
  std::vector<Counter> sampled_counters_;
  Duration left_out_{};
  bool is_whole_ = false;
  PerDirection<double> bytes_{};
  Mark last_sample_;
  Mark last_rate_;
  DirectionValues rates_;
  UsageAccount usage_;
};

}  // namespace pciemon::estimate
