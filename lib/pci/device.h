#pragma once

#include <algorithm>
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

/// How much of a function's traffic its drivers count.
struct OwnCount {
  enum Kind {
    kNone,
    kShared,      ///< It has the traffic of another link too.
    kPartial,     ///< It can show that a link is busy, and never that it is idle.
    kBypassable,  ///< It is whole unless a program is bypassing the kernel, which one could be doing now.
    kWhole,
  };
  Kind kind = kNone;
  std::string why_not_whole = "has no count of its own";
};

/// Whatever has a card in use, such as the "mount" "/data" or the "pod" "ml/notebook-7".
struct Holder {
  std::string kind;
  std::string name;

  auto operator<=>(const Holder&) const = default;
};

/// Who an endpoint is. Text is printable, and empty where unknown.
struct Device {
  Address address;
  std::optional<ProductId> id;
  DeviceClass device_class = DeviceClass::kOther;
  ProductName known_as;
  std::string model;  ///< As the device itself gives it, or else its product.
  std::string serial;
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
  bool is_handed_over = false;              ///< To a guest, or to a driver in user space.
  bool is_given_up = false;                 ///< By its NVMe driver, which keeps the names of its disks.
  OwnCount own_count;
  std::vector<Holder> holders;
  std::optional<double>
      wire_bytes_per_second;  ///< Of a network function: what its cables carry, and 0 without a carrier.

  /// Whether it is a card or drive that works, unlike a GPU's audio function or a switch's management port.
  [[nodiscard]] bool moves_data() const { return device_class != DeviceClass::kOther && carries_payload(device_class); }

  [[nodiscard]] bool counts_itself() const { return own_count.kind != OwnCount::kNone; }
  [[nodiscard]] std::ptrdiff_t number_of(std::string_view subsystem) const {
    return std::ranges::count(class_devices, subsystem, &ClassDevice::subsystem);
  }

  /// What people call it: its kernel name, or failing that its product or its address.
  [[nodiscard]] std::string name() const;
};

/// Those of all these functions, each once. Beyond a limit, the last has the kind "more", and a name such as "5 more".
std::vector<Holder> holders_of(const std::vector<const Device*>& functions);

/// "the job 7, the mount /data". Empty if there are none.
std::string holders_text(const std::vector<const Device*>& functions);

/// Slot names by the address of function 0. A slot that names only a bus stands for its device 0.
using Slots = std::map<Address, std::string>;

Slots read_slots(const FileTree& sysfs);
/// As people type them: "04" is "4".
bool is_same_slot(std::string_view one, std::string_view other);

/// The slot of a function, or of the card with a switch that it sits on. Empty unless the firmware leaves no doubt.
std::string find_slot(const FileTree& sysfs, const Slots& slots, const Tree& tree, Address address);

/// What the function's own sysfs files say of it. It reads nothing that wakes the device.
Device read_device(const FileTree& sysfs, const Tree& tree, const Slots& slots, const Function& function,
                   const ClassDevicesByFunction& class_devices);

inline constexpr std::string_view kNvidiaSubsystem = "nvidia";
inline constexpr std::string_view kNvidiaMinorLabel = "Device Minor:";

/// "nvidia3", as in /dev. The driver asks the GPU to fill this file, so read it only until it has given a name.
std::optional<KernelName> read_nvidia_name(const FileTree& procfs, Address address);

}  // namespace pciemon::pci
