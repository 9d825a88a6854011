#pragma once

#include <ctime>

#include "pci/device.h"

namespace pciemon {

/// A function of a card or drive that a host has had, and so should have.
struct KnownDevice {
  std::string port;
  pci::Address address;
  pci::ProductId id;
  pci::DeviceClass device_class = pci::DeviceClass::kOther;
  std::string name;
  std::string slot;
  /// The root port, and then the device and function of each step down: "0000:40:01.2/00.0". Unlike the address, it
  /// stays when the buses are numbered anew. Empty in the files of older releases.
  std::string path{};
  std::string model{};
  std::string product{};  ///< By pci.ids.
  std::string serial{};

  // What it had when it last worked for this host.
  std::string driver{};
  bool had_disks = false;
  std::optional<std::time_t> abandoned_since{};  ///< Since when it lacks that driver, or all its disks.

  bool is_missing = false;
  bool may_be_another = false;  ///< Without serial numbers, a card of its model may have gone, and it have moved.
  bool has_a_namesake = false;  ///< Another card now has its name or its address.

  [[nodiscard]] std::string how_it_went() const {
    return "it has vanished from port " + port +
           (may_be_another ? ". If cards were moved, nothing tells which of its model has gone" : "");
  }
};

/// All that a technician goes by: "nvme0 in slot 4 (0000:b1:00.0, PM9A3, serial S64H)". What the name says already is
/// not repeated.
std::string name_of_part(const std::string& name, const std::string& slot, pci::Address address,
                         const std::string& model = "", const std::string& serial = "");
std::string name_of_part(const KnownDevice& device);

}  // namespace pciemon
