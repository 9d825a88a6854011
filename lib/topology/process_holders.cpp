#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>
#include <regex>

#include "pci/class_devices.h"
#include "topology/holders.h"

namespace pciemon::topology {
namespace {

// These have cards open only to watch them. The kernel cuts a program's name at 15 characters.
const std::set<std::string> kMonitors{"nvidia-persiste", "nv-hostengine",   "dcgm-exporter",   "nv-fabricmanage",
                                      "nvidia-powerd",   "nvidia-device-p", "gpu-feature-dis", "nvidia_gpu_expo",
                                      "gpuagent",        "smartd",          "pciemon"};
// So do these, but the container in which somebody runs one is no monitor.
const std::set<std::string> kViewers{"nvidia-smi", "nvtop", "nvitop", "amd-smi", "rocm-smi"};

std::string last_part_of(const std::string& path) { return path.substr(path.rfind('/') + 1); }

// Most device files lead to their card's address through sysfs. These are the others, and those addresses.
void add_names_of(const FileTree& sysfs, const pci::Device& device, CardsByName& names) {
  for (const pci::KernelName& named : device.kernel_names) {
    if (named.subsystem != "net") names[named.name].insert(device.address);
    if (named.subsystem == "block" && named.name.starts_with("nvme"))
      names["ng" + named.name.substr(4)].insert(device.address);
  }
  // A card's virtual functions stand for it.
  const std::string path = pci::sysfs_path(device.address);
  std::vector<std::string> functions{to_string(device.address)};
  for (const std::string& entry : sysfs.list(path)) {
    if (entry.starts_with("virtfn"))
      functions.push_back(last_part_of(sysfs.link_target(fmt::format("{}/{}", path, entry)).value_or("?")));
  }
  for (const std::string& function : functions) {
    names[function].insert(device.address);
    if (const auto group = sysfs.link_target("bus/pci/devices/" + function + "/iommu_group"))
      names["vfio/" + last_part_of(*group)].insert(device.address);
  }
}

// The kubelet keeps each pod's logs in NAMESPACE_NAME_UID.
std::string name_of_pod(std::string uid) {
  std::ranges::replace(uid, '_', '-');
  for (const std::string& folder : DiskTree("/var/log/pods").list("")) {
    const auto parts = split(folder, '_');
    if (parts.size() == 3 && parts[2] == uid) return printable(fmt::format("{}/{}", parts[0], parts[1]));
  }
  return uid;
}

// `cgroups` is a process's file of that name, in either version.
pci::Holder owner_of(const std::string& cgroups) {
  static const std::vector<std::pair<std::string, std::regex>> patterns{
      {"job", std::regex(R"(/job_(\d+))")},
      {"job", std::regex(R"(slurmstepd\.scope/(s[0-9A-Z]{13})/)")},  // from Slurm 26.05, without CgroupJobIdPaths
      {"pod", std::regex(R"(pod([0-9a-f]{8}[-_][-_0-9a-f]{27}|[0-9a-f]{32}))")},
      {"guest", std::regex(R"(/machine-qemu\\x2d\d+\\x2d([^/\n]+)\.scope)")},
      {"guest", std::regex(R"(/qemu\.slice/(\d+)\.scope)")},
      {"container", std::regex(R"(/(?:docker|libpod)[-/]([0-9a-f]{12}))")},
      {"session", std::regex(R"(/user\.slice/[^/\n]*/session-(\w+)\.scope)")},
      {"service", std::regex(R"(/(?!user@)([^/\n]+\.(?:service|scope))(?:/|\n|$))")}};
  for (const auto& [kind, pattern] : patterns) {
    if (std::smatch found; std::regex_search(cgroups, found, pattern))
      return {kind, kind == "pod" ? name_of_pod(found[1]) : without_escapes(found[1], "\\x", 16)};
  }
  return {"process", "outside any service"};
}

class ProcessLook {
 public:
  ProcessLook(const FileTree& sysfs, const std::string& procfs_root, CardsByName names)
      : sysfs_(sysfs), root_(procfs_root + "/"), procfs_(procfs_root), names_(std::move(names)) {}

  bool add_to(Holdings& holdings) {
    bool has_seen_all = true;
    std::map<std::string, Group> groups;  // by the text of /proc/PID/cgroup
    for (const std::string& process : procfs_.list("")) {
      const auto cgroups = parse_integer<int>(process) ? procfs_.read(process + "/cgroup") : std::nullopt;
      if (!cgroups) continue;
      Group& group = groups[*cgroups];
      // A cgroup may have processes outside its container too.
      const bool has_other_mounts =
          group.mount_namespaces.insert(procfs_.link_target(process + "/ns/mnt").value_or("")).second;
      if (has_other_mounts && !add_given_cards(process, group.given)) has_seen_all = false;
      const std::string program = procfs_.read(process + "/comm").value_or("");
      if (kMonitors.contains(program)) {
        group.has_a_monitor = true;
      } else if (!kViewers.contains(program) && !add_open_cards(process, group.open)) {
        has_seen_all = false;
      }
    }
    for (auto& [cgroups, group] : groups) {
      if (!group.has_a_monitor) group.open.merge(group.given);
      if (group.open.empty()) continue;
      const pci::Holder owner = owner_of(cgroups);
      for (const pci::Address card : group.open) holdings[card].insert(owner);
    }
    // A container does not see the host's processes, and hidepid hides them. Linux gives the first namespace this
    // number.
    const bool sees_the_host =
        !procfs_.link_target("self/ns/pid") || procfs_.link_target("1/ns/pid") == "pid:[4026531836]";
    return has_seen_all && !groups.empty() && sees_the_host;
  }

 private:
  struct Group {
    std::set<pci::Address> open;
    std::set<pci::Address> given;
    std::set<std::string> mount_namespaces;
    bool has_a_monitor = false;
  };

  // `name` is below /dev. A container may call a device anything, so its number goes first.
  void add_cards_of(const std::string& name, const std::string& path, std::set<pci::Address>& cards) const {
    if (name.starts_with("shm/")) return;
    struct statx file {};
    ::statx(AT_FDCWD, (root_ + path).c_str(), AT_STATX_DONT_SYNC, STATX_TYPE, &file);
    const std::string by_number = fmt::format("dev/{}/{}:{}", S_ISBLK(file.stx_mode) ? "block" : "char",
                                              file.stx_rdev_major, file.stx_rdev_minor);
    const std::string in_sysfs = sysfs_.link_target(by_number).value_or(name);
    const auto address = pci::last_address_in(in_sysfs);
    for (const std::string& key : {last_part_of(in_sysfs), address ? to_string(*address) : name}) {
      if (names_.contains(key)) return cards.insert(names_.at(key).begin(), names_.at(key).end());
    }
  }

  // Reading a link, unlike following it, cannot hang. Returns false if the process may not be looked at.
  bool add_open_cards(const std::string& process, std::set<pci::Address>& cards) const {
    for (const std::string& descriptor : procfs_.list(process + "/fd")) {
      const std::string path = fmt::format("{}/fd/{}", process, descriptor);
      const auto target = procfs_.link_target(path);
      if (!target && errno == EACCES) return false;
      if (target && target->starts_with("/dev/")) add_cards_of(target->substr(5), path, cards);
    }
    return ::faccessat(AT_FDCWD, (root_ + process + "/fd").c_str(), R_OK, AT_EACCESS) == 0 || errno != EACCES;
  }

  // A container has a /dev of its own, on tmpfs. Returns false if the way there could hang: on the network, or on FUSE.
  bool add_given_cards(const std::string& process, std::set<pci::Address>& cards) const {
    static const std::regex may_hang("^(fuse|nfs|cifs|smb|ceph|lustre|gpfs|beegfs|9p|$)");
    std::map<std::string, std::string> types;
    std::ifstream mounts(root_ + process + "/mountinfo");
    for (std::string line; std::getline(mounts, line);) {
      const auto fields = split(line, ' ');
      const auto dash = std::ranges::find(fields, "-");
      if (dash - fields.begin() >= 6 && fields.end() - dash >= 2) types[std::string(fields[4])] = dash[1];
    }
    if (types["/dev"] != "tmpfs") return true;
    if (std::regex_search(types["/"], may_hang)) return false;
    const std::string dev = process + "/root/dev/";
    const std::vector<std::string> names = procfs_.list(dev);
    // A privileged container has every device, which says nothing.
    if (std::ranges::count(names, "mem") > 0 || std::ranges::count(names, "kmsg") > 0) return true;
    for (const std::string folder : {"", "dri/", "accel/", "infiniband/", "vfio/", "vfio/devices/"}) {
      for (const std::string& name : procfs_.list(dev + folder)) {
        const std::string node = folder + name;
        if (!procfs_.link_target(dev + node)) add_cards_of(node, dev + node, cards);
      }
    }
    return true;
  }

  const FileTree& sysfs_;
  std::string root_;
  DiskTree procfs_;
  CardsByName names_;
};

}  // namespace

bool add_process_holders(const FileTree& sysfs, const std::string& procfs_root, const Machine& machine,
                         CardsByName names, Holdings& holdings) {
  for (const Port& port : machine.ports) {
    for (const pci::Device& device : port.devices) add_names_of(sysfs, device, names);
  }
  return ProcessLook(sysfs, procfs_root, std::move(names)).add_to(holdings);
}

}  // namespace pciemon::topology
