#include <fmt/format.h>

#include "topology/survey_steps.h"

namespace pciemon::topology {
namespace {

using pci::OwnCount;

bool is_connectx(const pci::Device& device) { return device.id && device.id->first == 0x15b3; }

// All the RDMA devices of one ConnectX have the same. Omni-Path gives one to all the cards of a host.
std::string image_guid_of(const FileTree& sysfs, const pci::Device& device) {
  if (!is_connectx(device)) return {};
  for (const pci::ClassDevice& rdma : device.class_devices) {
    if (rdma.subsystem != "infiniband" || rdma.is_of_virtual_function) continue;
    std::string guid = sysfs.read(rdma.path + "/sys_image_guid").value_or("");
    if (guid.find_first_not_of("0:") != std::string::npos) return guid;
  }
  return {};
}

std::ptrdiff_t rdma_ports_on_ethernet(const FileTree& sysfs, const pci::Device& device) {
  std::ptrdiff_t ports = 0;
  for (const pci::ClassDevice& rdma : device.class_devices) {
    if (rdma.subsystem != "infiniband") continue;
    for (const auto& port : sysfs.list(rdma.path + "/ports"))
      ports += sysfs.read(fmt::format("{}/ports/{}/link_layer", rdma.path, port)) == "Ethernet" ? 1 : 0;
  }
  return ports;
}

// DPDK drives a ConnectX through the verbs, beside the kernel's driver, and no count in sysfs has its packets. Each
// program that has the verbs open holds a reference to their module, as does each module that uses it.
bool may_be_driven_by_dpdk(const FileTree& sysfs, const pci::Device& device) {
  if (!is_connectx(device) || sysfs.list(pci::sysfs_path(device.address) + "/infiniband_verbs").empty()) return false;
  const auto references = sysfs.read_integer<std::size_t>("module/ib_uverbs/refcnt");
  return references != sysfs.list("module/ib_uverbs/holders").size();
}

OwnCount count_of_drivers(const FileTree& sysfs, const pci::Device& device,
                          const pci::ClassDevicesByFunction& other_ways) {
  if (std::ranges::none_of(device.class_devices, &pci::ClassDevice::keeps_statistics)) return {};
  if (!std::ranges::all_of(device.class_devices, &pci::ClassDevice::keeps_statistics))
    return {OwnCount::kPartial, "has a disk whose statistics are switched off"};
  const pci::DeviceClass role = device.device_class;
  if (role == pci::DeviceClass::kGpu || role == pci::DeviceClass::kAccelerator ||
      (role == pci::DeviceClass::kStorage && device.number_of("block") == 0))
    return {OwnCount::kPartial, "counts only a part of its work"};
  for (const auto& [function, ways] : other_ways) {
    if (function.bus == device.address.bus && function.device == device.address.device && !ways.empty())
      return {OwnCount::kPartial, fmt::format("does not count what moves through {}", ways.front().name)};
  }

  const std::ptrdiff_t ethernet_ports = rdma_ports_on_ethernet(sysfs, device);
  if (ethernet_ports > device.number_of("net"))
    return {OwnCount::kPartial, "has an interface that cannot be seen from here, as in a container"};
  if (ethernet_ports > 0 && may_be_driven_by_dpdk(sysfs, device))
    return {OwnCount::kBypassable, "would not count the packets of DPDK, which may be running"};
  return {OwnCount::kWhole, ""};
}

}  // namespace

void judge_own_counts(const FileTree& sysfs, const pci::ClassDevicesByFunction& other_ways,
                      const std::set<pci::Address>& counted_gpus, Machine& machine) {
  std::map<std::string, std::vector<pci::Device*>> by_image_guid;
  for (Port& port : machine.ports) {
    for (pci::Device& device : port.devices) {
      if (machine.proofs.wrong_own_counts.contains(device.address)) {
        device.class_devices.clear();
        device.own_count = {OwnCount::kNone, "has a count that 'pciemon verify' found wrong"};
        continue;
      }
      device.own_count = counted_gpus.contains(device.address) ? OwnCount{OwnCount::kWhole, ""}
                                                               : count_of_drivers(sysfs, device, other_ways);
      if (device.counts_itself() && sysfs.link_target(pci::sysfs_path(device.address) + "/virtfn0"))
        device.own_count = {OwnCount::kPartial, "does not count what guests move through it"};
      if (const std::string guid = image_guid_of(sysfs, device); !guid.empty()) by_image_guid[guid].push_back(&device);
    }
  }
  // A Socket Direct card has a link to each socket, and one interface may spread its traffic over both.
  for (const auto& entry : by_image_guid) {
    const std::vector<pci::Device*>& functions = entry.second;
    const auto is_on_first_link = [&](const pci::Device* function) {
      return function->address.bus == functions.front()->address.bus;
    };
    if (std::ranges::all_of(functions, is_on_first_link)) continue;
    for (pci::Device* function : functions)
      function->own_count = {OwnCount::kShared, "is a card with several links, and does not count them apart"};
  }
}

}  // namespace pciemon::topology
