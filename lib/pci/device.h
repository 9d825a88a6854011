#pragma once

#include <array>
#include <string>
#include <vector>

#include "pci/class_devices.h"
#include "pci/names.h"
#include "pci/tree.h"

namespace pciemon::pci {

/// What a device is for. kManagement is the board's own video and USB, which nobody expects to be busy.
enum class DeviceClass { kGpu, kNetwork, kStorage, kAccelerator, kManagement, kOther };

inline constexpr std::array<std::string_view, 6> kDeviceClassNames{"gpu",         "network",    "storage",
                                                                   "accelerator", "management", "other"};

inline std::string_view to_string(DeviceClass device_class) {
  return kDeviceClassNames.at(static_cast<std::size_t>(device_class));
}

DeviceClass classify(const Function& function);

/// A name that a driver gave the device, such as "eth0" in subsystem "net".
struct KernelName {
  std::string_view subsystem;
  std::string name;
};

/// Who an endpoint is. Text is printable, and empty where unknown.
struct Device {
  Address address;
  std::optional<ProductId> id;
  DeviceClass device_class = DeviceClass::kOther;
  ProductName known_as;
  std::string driver;
  std::string slot;
  std::optional<int> numa_node;
  std::vector<KernelName> kernel_names;     ///< The most familiar first.
  std::optional<double> remote_interrupts;  ///< The share of its interrupts that go to another socket.
  std::vector<ClassDevice> class_devices;   ///< Those of its virtual functions too.
  std::string told_apart_by;                ///< Its slot or address, if another device would have the same name.

  /// What people call it: its kernel name, or failing that its product or its address.
  [[nodiscard]] std::string name() const;
};

/// Slot names by the address of function 0. A slot that names only a bus stands for its device 0.
using Slots = std::map<Address, std::string>;

Slots read_slots(const FileTree& sysfs);

/// The slot of a function, or of the card with a switch that it sits on.
std::string find_slot(const Slots& slots, const Tree& tree, Address address);

/// All but `known_as`, `remote_interrupts` and `told_apart_by`. It reads nothing that wakes the device.
Device read_device(const FileTree& sysfs, const Tree& tree, const Slots& slots, const Function& function,
                   const ClassDevicesByFunction& class_devices);

inline constexpr std::string_view kNvidiaSubsystem = "nvidia";
inline constexpr std::string_view kNvidiaMinorLabel = "Device Minor:";

/// "nvidia3", as in /dev. The driver asks the GPU to fill this file, so read it only until it has given a name.
std::optional<KernelName> read_nvidia_name(const FileTree& procfs, Address address);

}  // namespace pciemon::pci
