#pragma once

#include <map>

#include "devices/sources.h"
#include "model/port.h"

namespace pciemon::devices {

/// Adds up the counters of one PCI function into totals that never step back, although its counters come, go and
/// restart. Time whose bytes it cannot know is left out.
class Meter {
 public:
  explicit Meter(pci::Address address) : totals_{address} {}

  /// Absent if a counter does not answer, and then its bytes come with the next reading. A step of more than `ceiling`
  /// bytes a second is left out.
  std::optional<DeviceTraffic> read(const FileTree& sysfs, const std::vector<pci::ClassDevice>& class_devices,
                                    const Clock& clock, double ceiling = kMostBytesPerSecondOfAnyPort);

 private:
  /// Where a counter stood when it was last read.
  struct Mark {
    PerDirection<std::uint64_t> bytes{};
    TimePoint time;
    PerDirection<std::vector<std::uint64_t>> falls{};  ///< By how much it has fallen, and not jumped back since.
    TimePoint may_be_stuck_until{};

    std::optional<PerDirection<double>> advance_to(const PerDirection<std::uint64_t>& counts, TimePoint now,
                                                   double ceiling);
  };
  using Counts = std::vector<std::pair<const Counter*, PerDirection<std::uint64_t>>>;

  [[nodiscard]] bool has_fallen(const Counts& counts) const;

  std::vector<pci::ClassDevice> class_devices_;
  std::vector<Counter> counters_;
  std::map<std::string, Mark> marks_;  ///< By the counter's identity.

  DeviceTraffic totals_;
};

}  // namespace pciemon::devices
