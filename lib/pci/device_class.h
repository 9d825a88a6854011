#pragma once

#include <array>
#include <string_view>

#include "pci/names.h"
#include "pci/tree.h"

namespace pciemon::pci {

/// What a device is for, from the most to the least telling. kManagement is a BMC, the board's USB, and the management
/// port of a switch. kMemory is CXL memory, whose traffic is no PCIe payload.
enum class DeviceClass { kGpu, kNetwork, kStorage, kAccelerator, kOther, kMemory, kManagement };

inline constexpr std::array<std::string_view, 7> kDeviceClassNames{"gpu",   "network", "storage",   "accelerator",
                                                                   "other", "memory",  "management"};

inline std::string_view to_string(DeviceClass device_class) {
  return kDeviceClassNames.at(static_cast<std::size_t>(device_class));
}

std::optional<DeviceClass> parse_device_class(std::string_view name);

/// Whether anybody expects such a device to move bytes over PCIe.
constexpr bool carries_payload(DeviceClass device_class) {
  return device_class != DeviceClass::kManagement && device_class != DeviceClass::kMemory;
}

/// By the function's own IDs.
DeviceClass classify(const Function& function);

/// The same, and the nameless functions beside a BMC's video belong to that BMC.
DeviceClass classify(const Tree& tree, const Function& function);

/// A cloud's volumes and Ethernet adapters, which it adds and withdraws by design, whether or not they show a link.
bool is_detachable(ProductId id);
/// A guest gets its GPUs, accelerators, RDMA adapters and local drives for good.
bool stays_with_a_guest(const Function& function);

/// Omni-Path and True Scale, whose drivers make a transfer to the card's own address a copy by the CPU.
bool loops_back_in_software(ProductId id);

}  // namespace pciemon::pci
