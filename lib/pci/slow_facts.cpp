#include "pci/slow_facts.h"

#include <fmt/format.h>

#include <algorithm>

#include "host/cpu.h"

namespace pciemon::pci {
namespace {

// The kernel's Documentation/ABI/testing/sysfs-class-net. An interface that is switched off has no carrier file.
std::optional<double> speed_of_interface(const FileTree& sysfs, const std::string& folder) {
  if (sysfs.read(folder + "/operstate") == "down" || sysfs.read(folder + "/carrier") == "0") return 0;
  const auto megabits = sysfs.read_integer<int>(folder + "/speed");
  return megabits > 0 ? std::optional(*megabits * 1e6 / 8) : std::nullopt;
}

// The state reads "1: DOWN" or "4: ACTIVE", and the rate "400 Gb/sec (4X NDR)".
std::optional<double> speed_of_rdma_port(const FileTree& sysfs, const std::string& folder) {
  if (sysfs.read(folder + "/state").value_or("").ends_with("DOWN")) return 0;
  const std::string rate = sysfs.read(folder + "/rate").value_or("");
  const auto gigabits = parse_quantity(rate);
  return gigabits && gigabits->value > 0 ? std::optional(gigabits->value * 1e9 / 8) : std::nullopt;
}

std::optional<double> sum_if_all_known(const std::vector<std::optional<double>>& speeds) {
  std::optional<double> sum;
  for (const auto& speed : speeds) {
    if (!speed) return std::nullopt;
    sum = sum.value_or(0) + *speed;
  }
  return sum;
}

}  // namespace

std::optional<double> read_wire_speed(const FileTree& sysfs, const Device& device) {
  std::vector<std::optional<double>> interfaces;
  std::vector<std::optional<double>> rdma_ports;
  for (const KernelName& named : device.kernel_names) {
    const std::string folder = fmt::format("{}/{}/{}", sysfs_path(device.address), named.subsystem, named.name);
    if (named.subsystem == "net") interfaces.push_back(speed_of_interface(sysfs, folder));
    if (named.subsystem != "infiniband") continue;
    for (const auto& port : sysfs.list(folder + "/ports"))
      rdma_ports.push_back(speed_of_rdma_port(sysfs, fmt::format("{}/ports/{}", folder, port)));
  }
  // Both describe the same cables, and RDMA works while the interface on top of it is switched off.
  return std::max(sum_if_all_known(interfaces), sum_if_all_known(rdma_ports));
}

std::optional<double> read_remote_interrupts(const FileTree& sysfs, const FileTree& procfs, Address address,
                                             int socket) {
  int routed = 0;
  int remote = 0;
  for (const auto& irq : sysfs.list(sysfs_path(address) + "/msi_irqs")) {
    // The mask that was asked for may span sockets; the effective one names the CPU that takes the interrupt.
    const auto cpus = parse_number_list(procfs.read(fmt::format("irq/{}/effective_affinity_list", irq)).value_or(""));
    const auto target = cpus.empty() ? std::nullopt : socket_of_cpu(sysfs, cpus.front());
    if (!target) continue;
    ++routed;
    if (*target != socket) ++remote;
  }
  return routed > 0 ? std::optional(static_cast<double>(remote) / routed) : std::nullopt;
}

// Documentation/ABI/testing/sysfs-kernel-iommu_groups.
std::string_view read_iommu_mode(const FileTree& sysfs, Address address) {
  const auto type = sysfs.read(sysfs_path(address) + "/iommu_group/type");
  if (type == "DMA") return "strict";
  if (type == "DMA-FQ") return "lazy";
  if (type == "identity") return "passthrough";
  if (type == "unmanaged") return "VFIO";
  // Only a sysfs that would show a group can show that there is none.
  return !type && std::ranges::count(sysfs.list("class"), "iommu") > 0 ? "off" : "";
}

}  // namespace pciemon::pci
