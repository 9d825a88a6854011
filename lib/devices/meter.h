#pragma once

#include <map>

#include "devices/sources.h"

namespace pciemon::devices {

/// Adds up the counters of one PCI function into totals that never step back, although its counters come, go and
/// restart.
class Meter {
 public:
  explicit Meter(pci::Address address) : address_(address) {}

  /// One entry for each source that could be read.
  std::vector<DeviceTraffic> read(const FileTree& sysfs, const std::vector<pci::ClassDevice>& class_devices,
                                  const Clock& clock);

 private:
  struct Reading {
    PerDirection<std::uint64_t> bytes{};
    TimePoint time;
  };

  void follow(const FileTree& sysfs, const std::vector<pci::ClassDevice>& class_devices);
  PerDirection<double> growth_of(const Counter& counter, const Reading& now);

  pci::Address address_;
  std::vector<pci::ClassDevice> class_devices_;
  std::vector<Counter> counters_;
  std::map<std::string, Reading> last_readings_;
  std::map<CounterSource, DeviceTraffic> totals_;
};

}  // namespace pciemon::devices
