#pragma once

#include <map>
#include <optional>
#include <string>

#include "iio/uncore.h"
#include "pci/address.h"

namespace pciemon::topology {

struct PortSettings {
  std::string name;
  std::optional<iio::StackId> stack;
  std::optional<int> part;

  bool operator==(const PortSettings&) const = default;
};

/// What the user knows better than discovery does.
struct Settings {
  std::map<pci::Bus, iio::StackId> stacks;
  std::map<pci::Address, PortSettings> ports;  ///< By root port.
  /// Off, a stack with several populated parts is counted as a whole, and counters never rotate.
  bool sharing = true;

  bool operator==(const Settings&) const = default;
};

}  // namespace pciemon::topology
