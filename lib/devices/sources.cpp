#include "devices/sources.h"

#include <fmt/format.h>

#include <algorithm>

namespace pciemon::devices {
namespace {

constexpr std::uint64_t kSectorBytes = 512;  // in a disk's stat file, whatever its real sectors are

struct RdmaLayout {
  std::string_view folder;
  PerDirection<std::string_view> files;
  std::uint64_t bytes_per_count;
};

// The InfiniBand standard counts in units of four bytes. Drivers without those counters have names of their own.
constexpr std::array<RdmaLayout, 6> kRdmaLayouts{{
    {"counters", {"port_xmit_data", "port_rcv_data"}, 4},
    {"hw_counters", {"tx_bytes", "rx_bytes"}, 1},         // bnxt_re and efa
    {"hw_counters", {"ip4OutOctets", "ip4InOctets"}, 1},  // irdma
    {"hw_counters", {"ip6OutOctets", "ip6InOctets"}, 1},
    {"hw_counters", {"tx_rdma_ucast_bytes", "rx_rdma_ucast_bytes"}, 1},  // ionic
    {"hw_counters", {"tx_rdma_mcast_bytes", "rx_rdma_mcast_bytes"}, 1},
}};

// A representor stands for a virtual function in the card's switch, and has a port name such as pf0vf3 or c1pf0sf8.
bool is_representor(const FileTree& sysfs, const pci::ClassDevice& device) {
  if (device.subsystem != "net" || device.is_of_virtual_function) return false;
  return sysfs.read(device.path + "/phys_port_name").value_or("").find("pf") != std::string::npos;
}

// The RDMA port has the bytes of IP over InfiniBand too, and the interface below it has those of a stacked one.
bool is_counted_below(const FileTree& sysfs, const pci::ClassDevice& interface) {
  constexpr int kArphrdInfiniband = 32;
  return sysfs.read_integer<int>(interface.path + "/type") == kArphrdInfiniband ||
         sysfs.read(interface.path + "/iflink") != sysfs.read(interface.path + "/ifindex");
}

// Only mlx5's uplink counts the physical port, which has the virtual functions, the subfunctions and RoCE as well.
void keep_only_the_uplink(const FileTree& sysfs, pci::Address function, std::vector<pci::ClassDevice>& devices) {
  if (sysfs.read(pci::sysfs_path(function) + "/vendor") != "0x15b3") return;
  std::erase_if(devices, [&](const pci::ClassDevice& device) {
    return device.subsystem != "block" && !sysfs.read(device.path + "/phys_port_name").value_or("").starts_with('p');
  });
}

void add_rdma_ports(const FileTree& sysfs, const pci::ClassDevice& device, std::vector<Counter>& counters) {
  for (const auto& port : sysfs.list(device.path + "/ports")) {
    for (const RdmaLayout& layout : kRdmaLayouts) {
      const std::string folder = fmt::format("{}/ports/{}/{}", device.path, port, layout.folder);
      if (std::ranges::count(sysfs.list(folder), layout.files.front()) == 0) continue;
      counters.push_back({kRdmaCounter, folder, layout.files, layout.bytes_per_count,
                          fmt::format("{}/{}", folder, layout.files.front()), device.is_of_virtual_function});
      if (layout.folder == "counters") break;
    }
  }
}

// Fields 3 and 7 are the sectors read and written; see Documentation/block/stat.rst in Linux.
std::optional<PerDirection<std::uint64_t>> read_sectors(const FileTree& sysfs, const std::string& disk) {
  const std::string text = sysfs.read(disk + "/stat").value_or("");
  auto fields = split(text, ' ');
  std::erase(fields, "");
  if (fields.size() < 7) return std::nullopt;
  const auto read = parse_integer<std::uint64_t>(fields[2]);
  const auto written = parse_integer<std::uint64_t>(fields[6]);
  if (!read || !written) return std::nullopt;
  return PerDirection<std::uint64_t>{*written, *read};
}

std::optional<PerDirection<std::uint64_t>> read_file_pair(const FileTree& sysfs, const Counter& counter) {
  PerDirection<std::uint64_t> counts{};
  for (const Direction direction : kDirections) {
    const auto count =
        sysfs.read_integer<std::uint64_t>(fmt::format("{}/{}", counter.folder, counter.files.at(direction)));
    // An InfiniBand counter of 32 bits stays at its maximum.
    if (!count || (counter.source == kRdmaCounter && *count == UINT32_MAX)) return std::nullopt;
    counts.at(direction) = *count;
  }
  return counts;
}

}  // namespace

std::vector<Counter> find_counters(const FileTree& sysfs, pci::Address function,
                                   const std::vector<pci::ClassDevice>& class_devices) {
  std::vector<pci::ClassDevice> devices = class_devices;
  if (std::ranges::count(devices, "infiniband", &pci::ClassDevice::subsystem) > 0) {
    // A disk below an RDMA card is reached over SRP or iSER, and the card's port has its bytes. So it has those of
    // the management device, smi0, whose ports are the planes of a ConnectX-8.
    std::erase_if(devices, [](const pci::ClassDevice& device) {
      return device.subsystem == "block" || (device.subsystem == "infiniband" && device.name.starts_with("smi"));
    });
  }
  std::erase_if(devices, [&](const pci::ClassDevice& device) { return !device.keeps_statistics; });
  const bool is_in_switchdev_mode =
      std::erase_if(devices, [&](const pci::ClassDevice& device) { return is_representor(sysfs, device); }) > 0;
  if (is_in_switchdev_mode) keep_only_the_uplink(sysfs, function, devices);
  std::vector<Counter> counters;
  for (const pci::ClassDevice& device : devices) {
    const auto identity = [&](const char* file) { return file + sysfs.read(device.path + file).value_or(device.name); };
    if (device.subsystem == "block") {
      counters.push_back(
          {kBlockCounter, device.path, {}, kSectorBytes, identity("/diskseq"), device.is_of_virtual_function});
    } else if (device.subsystem == "infiniband") {
      add_rdma_ports(sysfs, device, counters);
    } else if (!is_counted_below(sysfs, device)) {
      counters.push_back({kNetCounter,
                          device.path + "/statistics",
                          {"tx_bytes", "rx_bytes"},
                          1,
                          identity("/ifindex"),
                          device.is_of_virtual_function});
    }
  }
  return counters;
}

std::optional<PerDirection<std::uint64_t>> read_bytes(const FileTree& sysfs, const Counter& counter) {
  auto counts = counter.source == kBlockCounter ? read_sectors(sysfs, counter.folder) : read_file_pair(sysfs, counter);
  if (!counts) return std::nullopt;
  for (std::uint64_t& count : *counts) count *= counter.bytes_per_count;
  return counts;
}

}  // namespace pciemon::devices
