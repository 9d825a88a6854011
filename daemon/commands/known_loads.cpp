#include "commands/known_loads.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "commands/device_loads.h"
#include "host/cpu.h"
#include "host/error.h"
#include "load/cpus.h"
#include "load/movers.h"
#include "runtime/environment.h"

namespace pciemon::commands {
namespace {

using verify::Load;
using verify::LoadKind;

verify::Trial trial_of(LoadKind kind, const Port& port, const pci::Device& device, std::vector<Direction> directions) {
  return {kind, port.id, device.name(), device.address, 0, std::move(directions)};
}

Load scratch_load(const FileTree& sysfs, const Machine& machine, const std::string& folder) {
  const auto [port, device] = drive_that_holds(sysfs, machine, folder);
  if (device == nullptr) throw Error(fmt::format("--scratch: '{}' is no folder on a single drive", printable(folder)));
  // A file system may compress, or keep a journal elsewhere. So only the drive's own count shows that this crossed.
  return {trial_of(LoadKind::kScratchWrite, *port, *device, {kToDevice}),
          [folder] { return load::scratch_writer(folder); }};
}

void add_memory_loads(const FileTree& sysfs, const Machine& machine, const verify::Gauges& gauges,
                      std::vector<Load>& loads) {
  if (machine.stacks.empty()) return;
  std::map<int, int> node_of_socket;
  for (const load::Cpu& cpu : load::describe_cpus(sysfs, load::allowed_cpus())) {
    if (const auto socket = socket_of_node(sysfs, cpu.node)) node_of_socket.try_emplace(*socket, cpu.node);
  }
  for (const auto& entry : node_of_socket) {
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

void add_found_traffic(const Port& port, std::vector<Load>& loads) {
  for (const pci::Device& device : port.devices) {
    // Behind a switch, a card's own bytes need not pass the CPU. Those of a card with two links may take the other.
    if (!device.class_devices.empty() && !port.has_switch() && device.own_count.kind != pci::OwnCount::kShared)
      loads.push_back({trial_of(LoadKind::kFoundTraffic, port, device, {})});
  }
  const bool has_a_load = std::ranges::any_of(loads, [&](const Load& load) { return load.trial.port == port.id; });
  if (has_a_load || std::ranges::none_of(port.devices, &pci::Device::moves_data)) return;
  loads.push_back({{.kind = LoadKind::kFoundTraffic,
                    .port = port.id,
                    .subject = port.name,
                    .why_not = "pciemon can neither load it nor count on its own bytes; try 'pciemon identify'"}});
}

}  // namespace

std::vector<Load> loads_of(const FileTree& sysfs, const Port& port, const pci::Device& device) {
  std::vector<Load> loads;
  const auto add = [&](LoadKind kind, std::vector<Direction> directions, bool has_no_other_way, auto make_mover,
                       const std::string& target) {
    loads.push_back({trial_of(kind, port, device, std::move(directions)), [=] { return make_mover(target); }});
    loads.back().trial.has_no_other_way = has_no_other_way;
  };
  const auto kernel = load_for(sysfs, device);
  if (!kernel) return loads;
  if (const auto* gpu = std::get_if<load::GpuOptions>(&*kernel)) {
    add(LoadKind::kUpload, {kToDevice}, true, load::gpu_uploader, gpu->device);
    add(LoadKind::kDownload, {kFromDevice}, true, load::gpu_downloader, gpu->device);
  } else if (const auto* rdma = std::get_if<load::RdmaOptions>(&*kernel)) {
    // A ConnectX loops in the card. Of the others, and of one with several links, only the own count can tell.
    const bool loops_in_the_card = device.driver.starts_with("mlx") && device.own_count.kind != pci::OwnCount::kShared;
    add(LoadKind::kRdmaLoop, {kToDevice, kFromDevice}, loops_in_the_card, load::rdma_looper, rdma->device);
  } else {
    const std::string& disk = std::get<load::DiskOptions>(*kernel).paths.front();
    add(LoadKind::kDriveRead, {kFromDevice}, !pci::has_several_paths(sysfs, split(disk, '/').back()), load::disk_reader,
        disk);
  }
  return loads;
}

std::vector<Load> known_loads(const FileTree& sysfs, const Machine& machine, const verify::Gauges& gauges,
                              const std::string& scratch_folder) {
  std::vector<Load> loads;
  for (const Port& port : machine.ports) {
    for (const pci::Device& device : port.devices)
      std::ranges::move(loads_of(sysfs, port, device), std::back_inserter(loads));
  }
  if (!scratch_folder.empty()) loads.push_back(scratch_load(sysfs, machine, scratch_folder));
  add_memory_loads(sysfs, machine, gauges, loads);
  for (const Port& port : machine.ports) {
    if (!machine.stacks.empty() && port.is_populated_root_port()) add_found_traffic(port, loads);
  }
  return loads;
}

void OwnTotals::read_gpus_from(devices::GpuCounts& counts, const Machine& machine) {
  constexpr Duration kTimeToOpenNvml = std::chrono::seconds(60);
  devices::GpuRates gpus = devices::nvidia_gpus_of(machine);
  // A count that is twice too high must be refuted, and not left out as impossible.
  for (auto& [gpu, line_rate] : gpus) line_rate *= 2;
  counts.follow(gpus);
  counts.ask();
  counts.wait(kTimeToOpenNvml);
  gpu_counts_ = &counts;
  for (const pci::Address gpu : counts.follow(gpus)) time_left_out_[gpu] = {};
}

std::optional<PerDirection<double>> OwnTotals::operator()(pci::Address device) {
  if (time_left_out_.contains(device)) {
    const TimePoint asked_at = real_clock().now();
    gpu_counts_->ask();
    gpu_counts_->wait(std::chrono::seconds(2));
    const std::vector<DeviceTraffic> all = gpu_counts_->traffic();
    const DeviceTraffic* gpu = find_device(all, device);
    const bool is_whole = gpu != nullptr && std::exchange(time_left_out_[device], gpu->left_out) == gpu->left_out;
    return is_whole && gpu->read_at >= asked_at ? std::optional(gpu->bytes) : std::nullopt;
  }
  const auto traffic =
      meters_.try_emplace(device, device).first->second.read(sysfs_, class_devices_[device], real_clock());
  return traffic ? std::optional(traffic->bytes) : std::nullopt;
}

}  // namespace pciemon::commands
