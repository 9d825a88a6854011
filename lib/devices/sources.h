#pragma once

#include <cstdint>
#include <vector>

#include "model/device_traffic.h"
#include "pci/class_devices.h"

/// The byte counters that the kernel keeps for disks, network interfaces and RDMA ports. They need no privilege. A read
/// may call the driver or the card's firmware, and can sleep for as long as a sick card likes.
namespace pciemon::devices {

/// One pair of counters, one for each direction.
struct Counter {
  CounterSource source = kBlockCounter;
  std::string folder;
  PerDirection<std::string_view> files{};  ///< A disk has both figures in one file, and names none here.
  std::uint64_t bytes_per_count = 1;
  std::string identity{};  ///< It stays when an interface is renamed, and differs for a new disk with an old name.
  bool is_of_virtual_function = false;
};

/// The counters whose sum is the traffic of one function, with no byte in two of them.
std::vector<Counter> find_counters(const FileTree& sysfs, pci::Address function,
                                   const std::vector<pci::ClassDevice>& class_devices);

/// Absent if the counter has gone, or is not being kept.
std::optional<PerDirection<std::uint64_t>> read_bytes(const FileTree& sysfs, const Counter& counter);

}  // namespace pciemon::devices
