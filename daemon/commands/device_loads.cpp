#include "commands/device_loads.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <filesystem>

#include "analysis/link_settings.h"

namespace pciemon::commands {
namespace {

bool has_kernel_name(const pci::Device& device, std::string_view name) {
  return std::ranges::count(device.kernel_names, name, &pci::KernelName::name) > 0;
}

// Of the link right above the drive that holds this file or is this device. Absent for a RAID of several drives.
std::optional<double> ceiling_of_drive(const FileTree& sysfs, const Machine& machine, const std::string& path) {
  const auto [port, device] = drive_that_holds(sysfs, machine, path);
  if (device == nullptr) return std::nullopt;
  const auto link = std::ranges::find(port->links, device->link, &pci::Link::lower);
  if (link == port->links.end()) return std::nullopt;
  const auto ceiling = analysis::payload_ceiling(*link, link->current);
  return ceiling ? ceiling : link->current.line_rate();
}

}  // namespace

std::pair<const Port*, const pci::Device*> drive_that_holds(const FileTree& sysfs, const Machine& machine,
                                                            const std::string& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) return {};
  const dev_t number = S_ISBLK(status.st_mode) ? status.st_rdev : status.st_dev;
  const std::string folder =
      sysfs.link_target(fmt::format("dev/block/{}:{}", major(number), minor(number))).value_or("");
  for (const Port& port : machine.ports) {
    for (const pci::Device& device : port.devices) {
      // The folder of a partition lies in that of its disk.
      const auto is_its_disk = [&](std::string_view name) { return has_kernel_name(device, name); };
      if (std::ranges::any_of(split(folder, '/'), is_its_disk)) return {&port, &device};
    }
  }
  return {};
}

// The hidden paths of NVMe multipath have no file in /dev.
std::vector<std::string> disks_of(const FileTree& sysfs, const pci::Device& device) {
  std::vector<std::string> disks;
  for (const pci::KernelName& named : device.kernel_names) {
    const std::string folder = "block/" + named.name;
    if (named.subsystem == "block" && sysfs.read(folder + "/size") != "0" && sysfs.read(folder + "/hidden") != "1")
      disks.push_back("/dev/" + named.name);
  }
  return disks;
}

std::vector<std::string> fixed_disks_of(const FileTree& sysfs, const pci::Device& device) {
  if (device.device_class != pci::DeviceClass::kStorage) return {};
  std::vector<std::string> disks = disks_of(sysfs, device);
  std::erase_if(disks, [&](const std::filesystem::path& disk) {
    return sysfs.read("block/" + disk.filename().string() + "/removable") == "1";
  });
  return disks;
}

std::optional<load::KernelOptions> load_for(const FileTree& sysfs, const pci::Device& device) {
  if (device.device_class == pci::DeviceClass::kGpu)
    return load::GpuOptions{to_string(device.address), load::Transfers::kBoth};
  const auto rdma = std::ranges::find(device.kernel_names, "infiniband", &pci::KernelName::subsystem);
  if (rdma != device.kernel_names.end() && !(device.id && pci::loops_back_in_software(*device.id)))
    return load::RdmaOptions{rdma->name, load::RdmaOperation::kWrite};
  if (auto disks = fixed_disks_of(sysfs, device); !disks.empty()) return load::DiskOptions{std::move(disks)};
  return std::nullopt;
}

std::vector<std::string> resolve_drive_names(const FileTree& sysfs, const Machine& machine,
                                             const std::vector<std::string>& words) {
  std::vector<std::string> paths;
  for (const std::string& word : words) {
    std::error_code unknown;
    // /dev/nvme0 is the controller, which cannot be read itself.
    const bool is_controller = word.starts_with("/dev/") && std::filesystem::is_character_file(word, unknown);
    const std::string name = is_controller ? std::filesystem::path(word).filename().string() : word;
    const std::size_t before = paths.size();
    for (const Port& port : machine.ports) {
      for (const pci::Device& device : port.devices) {
        if (!is_controller && std::filesystem::exists(word, unknown)) continue;
        const std::vector<std::string> disks = disks_of(sysfs, device);
        if (std::ranges::count(disks, "/dev/" + name) > 0) {
          paths.push_back("/dev/" + name);
        } else if (has_kernel_name(device, name) || pci::parse_address(name) == device.address ||
                   name == to_string(device.device_class)) {
          paths.insert(paths.end(), disks.begin(), disks.end());
        }
      }
    }
    if (paths.size() == before) paths.push_back(word);
  }
  return paths;
}

void add_link_shares(const FileTree& sysfs, const Machine& machine, const std::vector<std::string>& paths,
                     load::Report& report) {
  for (std::size_t i = 0; i < std::min(paths.size(), report.rows.size()); ++i) {
    const auto ceiling = ceiling_of_drive(sysfs, machine, paths[i]);
    if (!ceiling) continue;
    report.rows[i].details["link_bytes_per_second"] = std::round(*ceiling);
    report.rows[i].details["link_ratio"] = report.rows[i].bytes_per_second / *ceiling;
  }
}

}  // namespace pciemon::commands
