#include "pci/class_devices.h"

#include <fmt/format.h>

#include <algorithm>

namespace pciemon::pci {
namespace {

// A name that ends in an underscore stands for all that start with it. Fibre Channel is not among them: the disks of
// NVMe over it are not listed below their adapter.
constexpr std::string_view kHarmlessSubsystems =
    // Counted, or a way to what is counted.
    "net block infiniband infiniband_ nvme nvme-generic nvme-subsystem scsi scsi_host scsi_device scsi_disk "
    "scsi_generic "
    "bsg ata_ sas_ spi_ iscsi_ srp_ raid_devices enclosure virtio bdi macvtap "
    // Sensors, clocks, lights, firmware and their buses.
    "hwmon thermal ptp pps gnss dpll leds gpio i2c i2c-adapter i2c-dev mdio_bus spi mtd nvmem firmware fwctl "
    "devcoredump "
    "devlink wakeup watchdog rtc regulator power_supply tty "
    // Never below a card, and many.
    "pci pci_ acpi platform pnp cpu cpuid msr memory node container machinecheck clockevents event_source workqueue "
    "powercap vc mem iommu";

bool is_harmless(std::string_view subsystem) {
  static const std::vector<std::string_view> harmless = split(kHarmlessSubsystems, ' ');
  return std::ranges::any_of(harmless, [&](std::string_view name) {
    return name.ends_with('_') ? subsystem.starts_with(name) : subsystem == name;
  });
}

}  // namespace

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

std::vector<ClassDevice> list_class_devices(const FileTree& sysfs) {
  std::vector<ClassDevice> devices;
  // Unlike class/block, block holds no partitions, whose bytes their disk has too.
  for (const auto& [subsystem, folder] :
       {std::pair{"net", "class/net"}, {"block", "block"}, {"infiniband", "class/infiniband"}}) {
    for (const auto& name : sysfs.list(folder))
      devices.push_back({subsystem, printable(name), fmt::format("{}/{}", folder, name)});
  }
  return devices;
}

std::vector<ClassDevice> list_other_ways(const FileTree& sysfs) {
  std::vector<ClassDevice> ways;
  for (const auto& [root, below] : {std::pair{"class", ""}, {"bus", "/devices"}}) {
    for (const auto& subsystem : sysfs.list(root)) {
      if (is_harmless(subsystem)) continue;
      const std::string folder = fmt::format("{}/{}{}", root, subsystem, below);
      for (const auto& name : sysfs.list(folder)) {
        // A driver's auxiliary devices are its own parts, but a subfunction can be given away like a virtual function.
        if (subsystem != "auxiliary" || name.find(".sf.") != std::string::npos)
          ways.push_back({"other", printable(name), fmt::format("{}/{}", folder, name)});
      }
    }
  }
  return ways;
}

bool has_several_paths(const FileTree& sysfs, std::string_view disk) {
  // The paths to the NVMe namespace nvme0n1 are nvme0c0n1, nvme0c1n1 and so on.
  const auto namespace_of = [](std::string name) {
    const auto controller = name.find('c');
    return controller == std::string::npos ? name : name.erase(controller, name.find('n', controller) - controller);
  };
  return disk.starts_with("nvme") && std::ranges::count_if(sysfs.list("block"), [&](const std::string& path) {
                                       return path != namespace_of(path) &&
                                              namespace_of(path) == namespace_of(std::string(disk));
                                     }) > 1;
}

ClassDevicesByFunction assign_to_functions(const FileTree& sysfs, std::vector<ClassDevice> devices) {
  ClassDevicesByFunction by_function;
  for (ClassDevice& device : devices) {
    const auto function = last_address_in(sysfs.link_target(device.path));
    if (!function) continue;
    const auto physical = last_address_in(sysfs.link_target(sysfs_path(*function) + "/physfn"));
    device.is_of_virtual_function = physical.has_value();
    // A driver without the block layer's queues counts by itself, and leaves that switch at 0.
    device.keeps_statistics = device.subsystem != "block" || sysfs.read(device.path + "/queue/iostats") != "0" ||
                              sysfs.list(device.path + "/mq").empty();
    by_function[physical.value_or(*function)].push_back(std::move(device));
  }
  return by_function;
}

}  // namespace pciemon::pci
