#pragma once

#include <map>
#include <optional>
#include <string>

#include "model/place.h"
#include "pci/device.h"

namespace pciemon::topology {

struct BusyThreshold {
  double value = 0;
  bool is_share = true;  ///< Of the port's capacity; otherwise the value is in bytes a second.

  bool operator==(const BusyThreshold&) const = default;
};

struct PortSettings {
  std::string name;
  std::optional<StackId> stack;
  std::optional<int> part;
  std::optional<BusyThreshold> busy;
  bool spare = false;
  std::optional<int> lanes;               ///< The width that its link should have.
  std::optional<double> gigatransfers{};  ///< And its speed.

  bool operator==(const PortSettings&) const = default;
};

/// Chooses devices by what stays the same from board to board. Each condition that is given must hold.
struct DeviceMatch {
  std::optional<std::uint16_t> vendor_id;
  std::optional<std::uint16_t> device_id;
  std::string slot;
  std::string name;  ///< A pattern as in the shell, for any of the names that the kernel gives the device.

  bool operator==(const DeviceMatch&) const = default;
};

struct DeviceSettings {
  DeviceMatch match;
  std::optional<BusyThreshold> busy;
  std::optional<bool> spare;
  std::optional<int> lanes;
  std::optional<double> gigatransfers{};

  bool operator==(const DeviceSettings&) const = default;
};

/// What the user knows better than discovery does.
struct Settings {
  std::map<pci::Bus, StackId> stacks;
  std::map<pci::Address, PortSettings> ports;  ///< By root port.
  std::vector<DeviceSettings> devices;         ///< A later one overrides an earlier one.
  bool counts_in_the_cpu = true;
  /// Off, a stack with several populated parts is counted as a whole, and counters never rotate.
  bool sharing = true;
  BusyThreshold busy{0.01};  ///< For the classes that have no threshold of their own.
  std::map<pci::DeviceClass, BusyThreshold> busy_by_class{{pci::DeviceClass::kManagement, {0}},
                                                          {pci::DeviceClass::kMemory, {0}}};

  bool operator==(const Settings&) const = default;
};

}  // namespace pciemon::topology
