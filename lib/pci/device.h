#pragma once

#include <string>
#include <vector>

#include "pci/class_devices.h"
#include "pci/device_class.h"
#include "pci/names.h"
#include "pci/tree.h"

namespace pciemon::pci {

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
  std::string_view iommu_mode;              ///< See read_iommu_mode().
  std::vector<KernelName> kernel_names;     ///< The most familiar first.
  std::optional<double> remote_interrupts;  ///< The share of its interrupts that go to another socket.
  std::vector<ClassDevice> class_devices;   ///< Those of its virtual functions too.
  std::string told_apart_by;                ///< Its slot or address, if another device would have the same name.
  std::optional<Address> link;              ///< The lower end of the nearest wire above it.
  bool is_named_by_firmware = false;        ///< Firmware names only what is on the board.
  bool has_virtual_functions = false;
  bool is_counted_by_nvml = false;
  std::optional<double>
      wire_bytes_per_second;  ///< Of a network function: what its cables carry, and 0 without a carrier.

  /// Whether it is a card or drive that works, unlike a GPU's audio function or a switch's management port.
  [[nodiscard]] bool moves_data() const { return device_class != DeviceClass::kOther && carries_payload(device_class); }

  [[nodiscard]] bool counts_itself() const { return is_counted_by_nvml || !class_devices.empty(); }

  /// What people call it: its kernel name, or failing that its product or its address.
  [[nodiscard]] std::string name() const;
};

/// Slot names by the address of function 0. A slot that names only a bus stands for its device 0.
using Slots = std::map<Address, std::string>;

Slots read_slots(const FileTree& sysfs);

/// The slot of a function, or of the card with a switch that it sits on.
std::string find_slot(const Slots& slots, const Tree& tree, Address address);

/// What the function's own sysfs files say of it. It reads nothing that wakes the device.
Device read_device(const FileTree& sysfs, const Tree& tree, const Slots& slots, const Function& function,
                   const ClassDevicesByFunction& class_devices);

inline constexpr std::string_view kNvidiaSubsystem = "nvidia";
inline constexpr std::string_view kNvidiaMinorLabel = "Device Minor:";

/// "nvidia3", as in /dev. The driver asks the GPU to fill this file, so read it only until it has given a name.
std::optional<KernelName> read_nvidia_name(const FileTree& procfs, Address address);

}  // namespace pciemon::pci
