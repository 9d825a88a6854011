#pragma once

#include <map>

#include "devices/sources.h"
#include "model/port.h"

namespace pciemon::devices {

/// Adds up the counters of one PCI function into totals that never step back, although its counters come, go and
/// restart.
class Meter {
 public:
  explicit Meter(pci::Address address) : address_(address) {}

  /// One entry for each source that could be read. A step of more than `ceiling` bytes a second is dropped.
  std::vector<DeviceTraffic> read(const FileTree& sysfs, const std::vector<pci::ClassDevice>& class_devices,
                                  const Clock& clock, double ceiling = kMostBytesPerSecondOfAnyPort);

 private:
  struct Count {
    std::uint64_t value = 0;
    std::optional<std::uint64_t> dip{};  ///< A lower reading since.

    double advance_to(std::uint64_t now, double most);
  };
  struct Reading {
    PerDirection<Count> counts;
    TimePoint time;
  };

  void follow(const FileTree& sysfs, const std::vector<pci::ClassDevice>& class_devices);
  PerDirection<double> growth_of(const Counter& counter, const PerDirection<std::uint64_t>& bytes, TimePoint now,
                                 double ceiling);

  pci::Address address_;
  std::vector<pci::ClassDevice> class_devices_;
  std::vector<Counter> counters_;
  std::map<std::string, Reading> last_readings_;
  std::map<CounterSource, DeviceTraffic> totals_;
};

}  // namespace pciemon::devices
