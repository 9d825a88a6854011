#include <fmt/format.h>

#include <filesystem>
#include <fstream>
#include <regex>

#include "topology/holders.h"

namespace pciemon::topology {
namespace {

// A space is \040 there. Below these folders, a path has a user's name.
std::string path_of_mount(std::string_view field) {
  static const std::regex of_a_user("^(/home|/media|/run/media)/.*");
  return std::regex_replace(without_escapes(std::string(field), "\\", 8), of_a_user, "$1/...");
}

// Each file system's first mount, and each swap area, by the number of its device or else by its name in /dev.
std::map<std::string, pci::Holder> read_uses_of_disks(const std::string& procfs_root) {
  std::map<std::string, pci::Holder> uses;
  // Where pciemon is process 1, the mounts are those of its container.
  if (DiskTree(procfs_root).read("1/comm") == "pciemon") return uses;
  // A sandbox hides process 1, and shows most of its mounts.
  std::ifstream mounts(procfs_root + "/1/mountinfo");
  if (!mounts) mounts.open(procfs_root + "/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    const auto fields = split(line, ' ');
    const auto type = std::ranges::find(fields, "-");
    if (type - fields.begin() < 6 || fields.end() - type < 3) continue;
    // Btrfs gives its mounts numbers of its own. For the others, a root below / is a bind mount.
    const pci::Holder mount{"mount", path_of_mount(fields[4])};
    if (type[1] == "btrfs") uses.try_emplace(std::filesystem::path(type[2]).filename(), mount);
    if (fields[3] == "/") uses.try_emplace(std::string(fields[2]), mount);
  }
  std::ifstream swaps(procfs_root + "/swaps");
  for (std::string line; std::getline(swaps, line);) {
    const std::filesystem::path area = line.substr(0, line.find_first_of(" \t"));
    if (line.starts_with("/dev/")) uses.try_emplace(area.filename(), pci::Holder{"swap", printable(area.string())});
  }
  return uses;
}

// Only udev tells the members of a ZFS pool, and all but one of those of Btrfs.
std::optional<pci::Holder> pool_of(const std::string& device_number) {
  std::string label = "without a name";
  bool is_a_member = false;
  std::ifstream properties("/run/udev/data/b" + device_number);
  for (std::string line; std::getline(properties, line);) {
    is_a_member = is_a_member || line == "E:ID_FS_TYPE=zfs_member" || line == "E:ID_FS_TYPE=btrfs";
    if (line.starts_with("E:ID_FS_LABEL=")) label = printable(line.substr(line.find('=') + 1));
  }
  return is_a_member ? std::optional(pci::Holder{"pool", label}) : std::nullopt;
}

void add_holders_of_disk(const FileTree& sysfs, const std::map<std::string, pci::Holder>& uses, const std::string& disk,
                         pci::Address card, std::set<pci::Holder>& holders, CardsByName& names) {
  for (std::vector<std::filesystem::path> folders{"block/" + disk}; !folders.empty();) {
    const std::string folder = folders.back();
    const std::string name = folders.back().filename();
    folders.pop_back();
    if (!names[name].insert(card).second) continue;
    const std::string number = sysfs.read(folder + "/dev").value_or("");
    const auto volume = name.starts_with("dm-") ? sysfs.read(folder + "/dm/name") : std::nullopt;
    if (volume) holders.insert({"volume", printable(*volume)});

    const std::size_t before = holders.size();
    for (const std::string& key : {number, name, volume.value_or("")}) {
      if (uses.contains(key)) holders.insert(uses.at(key));
    }
    if (const auto pool = holders.size() == before ? pool_of(number) : std::nullopt) holders.insert(*pool);
    for (const std::string& entry : sysfs.list(folder)) {
      if (entry.starts_with(name)) folders.push_back(std::filesystem::path(folder) / entry);  // a partition
    }
    for (const std::string& above : sysfs.list(folder + "/holders")) {
      if (!above.starts_with("dm-")) holders.insert({"array", printable(above)});
      folders.emplace_back("block/" + above);
    }
  }
}

void add_holders_of_interface(const FileTree& sysfs, std::string interface, std::set<pci::Holder>& holders) {
  while (const auto master = sysfs.link_target("class/net/" + interface + "/master")) {
    interface = std::filesystem::path(*master).filename();
    const bool is_a_bond = !sysfs.list("class/net/" + interface + "/bonding").empty();
    if (!holders.insert({is_a_bond ? "bond" : "bridge", printable(interface)}).second) return;
  }
}

}  // namespace

void add_kernel_holders(const FileTree& sysfs, const std::string& procfs_root, const Machine& machine,
                        Holdings& holdings, CardsByName& names) {
  const auto uses = read_uses_of_disks(procfs_root);
  for (const Port& port : machine.ports) {
    for (const pci::Device& device : port.devices) {
      std::set<pci::Holder>& holders = holdings[device.address];
      for (const pci::KernelName& named : device.kernel_names) {
        if (named.subsystem == "block") add_holders_of_disk(sysfs, uses, named.name, device.address, holders, names);
        if (named.subsystem == "net") add_holders_of_interface(sysfs, named.name, holders);
      }
      if (device.is_handed_over && !device.driver.empty()) holders.insert({"passthrough", device.driver});
      if (!device.moves_data()) continue;
      // Reading sriov_numvfs would wait for a card that is being reset.
      const auto functions =
          std::ranges::count_if(sysfs.list(pci::sysfs_path(device.address)),
                                [](const std::string& entry) { return entry.starts_with("virtfn"); });
      if (functions > 0) holders.insert({"sriov", fmt::format("{} virtual functions", functions)});
    }
  }
}

}  // namespace pciemon::topology
