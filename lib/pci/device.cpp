#include "pci/device.h"

#include <fmt/format.h>

#include <algorithm>

namespace pciemon::pci {
namespace {

// The folders below a device in which drivers list their names for it.
constexpr std::array<std::string_view, 6> kSubsystems{"net", "nvme", "infiniband", "drm", "accel", "vfio-dev"};

std::vector<KernelName> read_kernel_names(const FileTree& sysfs, const std::string& path) {
  std::vector<KernelName> names;
  for (const auto subsystem : kSubsystems) {
    const std::string folder = fmt::format("{}/{}", path, subsystem);
    for (const auto& name : sysfs.list(folder)) {
      if (subsystem == "drm" && !name.starts_with("card")) continue;
      names.push_back({subsystem, printable(name)});
      if (subsystem != "nvme") continue;
      // Namespaces.
      for (const auto& child : sysfs.list(fmt::format("{}/{}", folder, name))) {
        if (!child.starts_with("nvme")) continue;
        // With multipathing, the controller holds a hidden path "nvme0c1n1" to the disk that people know as "nvme0n1".
        if (const auto controller = child.find('c'), rest = child.find('n', controller); rest != std::string::npos)
          names.push_back({"block", printable(child.substr(0, controller) + child.substr(rest))});
        names.push_back({"block", printable(child)});
      }
    }
  }
  return names;
}

// SCSI disks, and all that virtio provides, lie deeper than the folders above.
void add_names_of_class_devices(Device& device) {
  for (const ClassDevice& provided : device.class_devices) {
    if (!provided.is_of_virtual_function &&
        std::ranges::count(device.kernel_names, provided.name, &KernelName::name) == 0)
      device.kernel_names.push_back({provided.subsystem, provided.name});
  }
}

// The label comes from SMBIOS's list of onboard devices, or from ACPI (drivers/pci/pci-label.c). Some firmware labels
// the cards in its slots too, after those slots.
bool is_named_by_firmware(const FileTree& sysfs, const std::string& path) {
  const auto label = sysfs.read(path + "/label");
  return label && to_lower(*label).find("slot") == std::string::npos;
}

}  // namespace

std::string Device::name() const {
  // What tells it apart comes first, because a narrow column cuts off the end.
  const std::string prefix = told_apart_by.empty() ? "" : told_apart_by + " ";
  // "vfio3" says less than the product does.
  if (!kernel_names.empty() && kernel_names.front().subsystem != "vfio-dev") return prefix + kernel_names.front().name;
  return known_as.product.empty() ? to_string(address) : prefix + known_as.product;
}

Slots read_slots(const FileTree& sysfs) {
  Slots slots;
  for (const auto& name : sysfs.list("bus/pci/slots")) {
    const std::string text = sysfs.read(fmt::format("bus/pci/slots/{}/address", name)).value_or("");
    const bool bus_only = split(text, ':').size() == 2;
    if (const auto address = parse_address(text + (bus_only ? ":00.0" : ".0"))) slots[*address] = printable(name);
  }
  return slots;
}

std::string find_slot(const Slots& slots, const Tree& tree, Address address) {
  while (true) {
    if (const auto slot = slots.find({address.bus, address.device, 0}); slot != slots.end()) return slot->second;
    const auto function = tree.find(address);
    if (function == tree.end() || !function->second.parent || *function->second.parent >= address) return {};
    address = *function->second.parent;
  }
}

Device read_device(const FileTree& sysfs, const Tree& tree, const Slots& slots, const Function& function,
                   const ClassDevicesByFunction& class_devices) {
  const std::string path = sysfs_path(function.address);
  Device device;
  device.address = function.address;
  if (function.vendor_id && function.device_id) device.id = {*function.vendor_id, *function.device_id};
  device.device_class = classify(tree, function);
  if (const auto driver = sysfs.link_target(path + "/driver")) device.driver = printable(split(*driver, '/').back());
  device.slot = find_slot(slots, tree, function.address);
  if (const auto node = sysfs.read_integer<int>(path + "/numa_node"); node >= 0) device.numa_node = node;
  device.kernel_names = read_kernel_names(sysfs, path);
  if (const auto provided = class_devices.find(function.address); provided != class_devices.end())
    device.class_devices = provided->second;
  add_names_of_class_devices(device);
  device.is_named_by_firmware = is_named_by_firmware(sysfs, path);
  device.has_virtual_functions = sysfs.link_target(path + "/virtfn0").has_value();
  return device;
}

std::optional<KernelName> read_nvidia_name(const FileTree& procfs, Address address) {
  const std::string text =
      procfs.read(fmt::format("driver/nvidia/gpus/{}/information", to_string(address))).value_or("");
  for (const auto line : split(text, '\n')) {
    if (!line.starts_with(kNvidiaMinorLabel)) continue;
    if (const auto minor = parse_integer<unsigned>(trim(line.substr(kNvidiaMinorLabel.size()))))
      return KernelName{kNvidiaSubsystem, fmt::format("nvidia{}", *minor)};
  }
  return std::nullopt;
}

}  // namespace pciemon::pci
