#pragma once

#include <string>

#include "pci/device.h"

namespace pciemon {

/// A card or drive that a host has had, and so should have.
struct KnownDevice {
  std::string port;
  pci::Address address;
  pci::ProductId id;
  pci::DeviceClass device_class = pci::DeviceClass::kOther;
  std::string name;
  std::string slot;
  bool is_missing = false;
};

/// "nvme0 in slot 4 (0000:b1:00.0)". What the name says already is not repeated.
std::string name_with_place(const std::string& name, const std::string& slot, pci::Address address);

}  // namespace pciemon
