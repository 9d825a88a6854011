#include "commands/known_loads.h"

#include <fmt/format.h>

#include <algorithm>

#include "commands/device_loads.h"
#include "host/cpu.h"
#include "host/error.h"
#include "load/cpus.h"
#include "load/movers.h"

namespace pciemon::commands {
namespace {

using verify::Load;
using verify::LoadKind;

verify::Trial trial_of(LoadKind kind, const Port& port, const pci::Device& device, std::vector<Direction> directions) {
  return {kind, port.id, device.name(), device.address, 0, std::move(directions)};
}

void add_loads_of_device(const FileTree& sysfs, const Machine& machine, const Port& port, const pci::Device& device,
                         std::vector<Load>& loads) {
  if (const auto disks = fixed_disks_of(sysfs, device); !disks.empty()) {
    loads.push_back({trial_of(LoadKind::kDriveRead, port, device, {kFromDevice}),
                     [disk = disks.front()] { return load::disk_reader(disk); }});
  }
  // Only a counter of the CPU can be held against the others.
  if (machine.stacks.empty() || port.kind != PortKind::kRootPort) return;
  if (device.device_class == pci::DeviceClass::kGpu) {
    const std::string address = to_string(device.address);
    loads.push_back(
        {trial_of(LoadKind::kUpload, port, device, {kToDevice}), [address] { return load::gpu_uploader(address); }});
    loads.push_back({trial_of(LoadKind::kDownload, port, device, {kFromDevice}),
                     [address] { return load::gpu_downloader(address); }});
  }
  const auto card = std::ranges::find(device.kernel_names, "infiniband", &pci::KernelName::subsystem);
  if (card != device.kernel_names.end()) {
    loads.push_back({trial_of(LoadKind::kRdmaLoop, port, device, {kToDevice, kFromDevice}),
                     [name = card->name] { return load::rdma_looper(name); }});
  }
}

Load scratch_load(const FileTree& sysfs, const Machine& machine, const std::string& folder) {
  const auto [port, device] = drive_that_holds(sysfs, machine, folder);
  if (device == nullptr) throw Error(fmt::format("--scratch: '{}' is no folder on a single drive", printable(folder)));
  return {trial_of(LoadKind::kScratchWrite, *port, *device, {kToDevice}),
          [folder] { return load::scratch_writer(folder); }};
}

void add_memory_loads(const FileTree& sysfs, const Machine& machine, const verify::Gauges& gauges,
                      std::vector<Load>& loads) {
  std::map<int, int> node_of_socket;
  for (const load::Cpu& cpu : load::describe_cpus(sysfs, load::allowed_cpus())) {
    if (const auto socket = socket_of_node(sysfs, cpu.node)) node_of_socket.try_emplace(*socket, cpu.node);
  }
  for (const auto& entry : machine.stacks.empty() ? std::map<int, int>() : node_of_socket) {
    const int socket = entry.first;
    const auto add = [&](LoadKind kind, HostFigure figure, int node_of_cpus) {
      Load load{{.kind = kind, .subject = fmt::format("socket{}", socket), .socket = socket},
                [node_of_cpus, node = entry.second] { return load::memory_copier(node_of_cpus, node); }};
      if (std::ranges::count(gauges.of_socket(socket), std::size_t{figure}, &verify::Counter::what) == 0)
        load.trial.why_not = "this host has no such counters";
      loads.push_back(load);
    };
    add(LoadKind::kLocalMemory, kDramRead, entry.second);
    const auto other = std::ranges::find_if(node_of_socket, [&](const auto& each) { return each.first != socket; });
    if (other != node_of_socket.end()) add(LoadKind::kRemoteMemory, kUpiSent, other->second);
  }
}

}  // namespace

std::vector<Load> known_loads(const FileTree& sysfs, const Machine& machine, const verify::Gauges& gauges,
                              const std::string& scratch_folder) {
  std::vector<Load> loads;
  for (const Port& port : machine.ports) {
    for (const pci::Device& device : port.devices) add_loads_of_device(sysfs, machine, port, device, loads);
  }
  if (!scratch_folder.empty()) loads.push_back(scratch_load(sysfs, machine, scratch_folder));
  add_memory_loads(sysfs, machine, gauges, loads);
  return loads;
}

std::vector<Load> found_traffic(const Machine& machine, const std::vector<Load>& known) {
  std::vector<Load> loads;
  for (const Port& port : machine.ports) {
    const bool has_a_load = std::ranges::any_of(known, [&](const Load& load) { return load.trial.port == port.id; });
    if (machine.stacks.empty() || !port.is_populated_root_port() || has_a_load) continue;
    const std::size_t before = loads.size();
    for (const pci::Device& device : port.devices) {
      // Behind a switch, a card's own bytes need not pass the CPU.
      if (!device.class_devices.empty() && !port.has_switch())
        loads.push_back({trial_of(LoadKind::kFoundTraffic, port, device, {})});
    }
    if (loads.size() > before || std::ranges::none_of(port.devices, &pci::Device::moves_data)) continue;
    loads.push_back({{.kind = LoadKind::kFoundTraffic,
                      .port = port.id,
                      .subject = port.name,
                      .why_not = "pciemon can neither load it nor count on its own bytes; try 'pciemon identify'"}});
  }
  return loads;
}

}  // namespace pciemon::commands
