#include "pci/device.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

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

// A slot's address has no function, so it fits each of the root ports that are functions of one device. Then only the
// ports' own numbers (ACPI's _SUN) can tell, and only if they differ.
std::string slot_of_root_port(const FileTree& sysfs, const Tree& tree, Address port, const std::string& listed_name) {
  const auto number_of = [&](Address each) { return sysfs.read(sysfs_path(each) + "/firmware_node/sun").value_or(""); };
  std::string name = listed_name;
  for (Address other{port.bus, port.device, 0}; other.function < 8; ++other.function) {
    if (other == port || !tree.contains(other) || !tree.at(other).is_bridge()) continue;
    name = printable(number_of(port));
    if (name == number_of(other)) return {};
  }
  return name;
}

// The names of its own kind come first: an accelerator with Ethernet ports is accel0.
void put_familiar_names_first(Device& device) {
  std::ranges::stable_sort(device.kernel_names, {}, [&](const KernelName& named) {
    return device.device_class != DeviceClass::kNetwork &&
           (named.subsystem == "net" || named.subsystem == "infiniband");
  });
}

// NVMe controllers and AMD's GPUs say who they are to anybody.
void read_identity(const FileTree& sysfs, const std::string& path, Device& device) {
  const auto text = [&](const std::string& file) { return printable(sysfs.read(path + file).value_or("")); };
  if (const auto nvme = std::ranges::find(device.kernel_names, "nvme", &KernelName::subsystem);
      nvme != device.kernel_names.end()) {
    device.model = text("/nvme/" + nvme->name + "/model");
    device.serial = text("/nvme/" + nvme->name + "/serial");
    device.is_given_up = text("/nvme/" + nvme->name + "/state") == "dead";
  } else if (device.driver == "amdgpu") {
    device.serial = text("/serial_number");
  }
}

// Between two guests, a card may have no driver and only the name of the next one.
bool is_handed_over(const FileTree& sysfs, const std::string& path, const std::string& driver) {
  const std::string name = driver.empty() ? sysfs.read(path + "/driver_override").value_or("") : driver;
  return std::ranges::any_of(std::array{"vfio", "uio", "pci-stub", "pciback"},
                             [&](const char* part) { return name.find(part) != std::string::npos; });
}

}  // namespace

std::vector<Holder> holders_of(const std::vector<const Device*>& functions) {
  constexpr std::size_t kMostHolders = 8;
  std::set<Holder> all;
  for (const Device* function : functions) all.insert(function->holders.begin(), function->holders.end());
  std::vector<Holder> holders(all.begin(), all.end());
  if (all.size() <= kMostHolders) return holders;
  holders.resize(kMostHolders - 1);
  holders.push_back({"more", fmt::format("{} more", all.size() - holders.size())});
  return holders;
}

std::string holders_text(const std::vector<const Device*>& functions) {
  std::vector<std::string> texts;
  for (const auto& [kind, name] : holders_of(functions))
    texts.push_back(kind == "more" || kind == "sriov" ? name : fmt::format("the {} {}", kind, name));
  return join(texts, ", ");
}

std::string Device::name() const {
  // What tells it apart comes first, because a narrow column cuts off the end.
  const std::string prefix = told_apart_by.empty() ? "" : told_apart_by + " ";
  // "vfio3" says less than the product does.
  if (!kernel_names.empty() && kernel_names.front().subsystem != "vfio-dev") return prefix + kernel_names.front().name;
  return known_as.product.empty() ? to_string(address) : prefix + known_as.product;
}

Slots read_slots(const FileTree& sysfs) {
  Slots slots;
  const auto names = sysfs.list("bus/pci/slots");
  for (const auto& name : names) {
    const std::string text = sysfs.read(fmt::format("bus/pci/slots/{}/address", name)).value_or("");
    const bool bus_only = split(text, ':').size() == 2;
    // Firmware that numbers no slot calls them all 0, and the kernel tells them apart as 0-1, 0-2 and so on.
    if (name.starts_with("0-") || (name == "0" && std::ranges::count(names, "0-1") > 0)) continue;
    if (const auto address = parse_address(text + (bus_only ? ":00.0" : ".0"))) slots[*address] = printable(name);
  }
  return slots;
}

bool is_same_slot(std::string_view one, std::string_view other) {
  const auto number = parse_integer<unsigned>(one);
  return number ? number == parse_integer<unsigned>(other) : to_lower(one) == to_lower(other);
}

std::string find_slot(const FileTree& sysfs, const Slots& slots, const Tree& tree, Address address) {
  while (true) {
    const auto function = tree.find(address);
    if (const auto slot = slots.find({address.bus, address.device, 0}); slot != slots.end()) {
      const bool is_of_a_root_port = function != tree.end() && function->second.is_root_port();
      return is_of_a_root_port ? slot_of_root_port(sysfs, tree, address, slot->second) : slot->second;
    }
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
  device.slot = find_slot(sysfs, slots, tree, function.address);
  if (const auto node = sysfs.read_integer<int>(path + "/numa_node"); node >= 0) device.numa_node = node;
  device.kernel_names = read_kernel_names(sysfs, path);
  if (const auto provided = class_devices.find(function.address); provided != class_devices.end())
    device.class_devices = provided->second;
  add_names_of_class_devices(device);
  put_familiar_names_first(device);
  read_identity(sysfs, path, device);
  device.is_named_by_firmware = is_named_by_firmware(sysfs, path);
  device.is_handed_over = is_handed_over(sysfs, path, device.driver);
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
