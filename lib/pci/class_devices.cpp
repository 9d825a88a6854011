#include "pci/class_devices.h"

#include <fmt/format.h>

#include <array>

namespace pciemon::pci {
namespace {

struct ClassFolder {
  std::string_view subsystem;
  const char* path;
};

// Unlike class/block, block holds no partitions, whose bytes their disk has too.
constexpr std::array<ClassFolder, 3> kClassFolders{
    {{"net", "class/net"}, {"block", "block"}, {"infiniband", "class/infiniband"}}};

std::optional<Address> last_address_in(const std::optional<std::string>& link_target) {
  if (!link_target) return std::nullopt;
  std::optional<Address> last;
  for (const auto component : split(*link_target, '/')) {
    // Other buses have names that would pass for the short form of an address.
    const auto address = parse_address(component);
    if (address && to_string(*address) == component) last = address;
  }
  return last;
}

}  // namespace

std::vector<ClassDevice> list_class_devices(const FileTree& sysfs) {
  std::vector<ClassDevice> devices;
  for (const ClassFolder& folder : kClassFolders) {
    for (const auto& name : sysfs.list(folder.path))
      devices.push_back({folder.subsystem, printable(name), fmt::format("{}/{}", folder.path, name)});
  }
  return devices;
}

ClassDevicesByFunction assign_to_functions(const FileTree& sysfs, std::vector<ClassDevice> devices) {
  ClassDevicesByFunction by_function;
  for (ClassDevice& device : devices) {
    const auto function = last_address_in(sysfs.link_target(device.path));
    if (!function) continue;
    const auto physical = last_address_in(sysfs.link_target(sysfs_path(*function) + "/physfn"));
    device.is_of_virtual_function = physical.has_value();
    by_function[physical.value_or(*function)].push_back(std::move(device));
  }
  return by_function;
}

}  // namespace pciemon::pci
