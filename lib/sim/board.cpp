#include "sim/board.h"

#include <fmt/format.h>

#include <array>
#include <bit>

#include "host/error.h"

namespace pciemon::sim {
namespace {

constexpr std::array<std::string_view, 7> kSpeeds{"Unknown",        "2.5 GT/s PCIe",  "5.0 GT/s PCIe", "8.0 GT/s PCIe",
                                                  "16.0 GT/s PCIe", "32.0 GT/s PCIe", "64.0 GT/s PCIe"};

constexpr pci::Address kFabric{{0, 0}, 0x18, 0};
constexpr unsigned kBusRanges = 0xc80;

Card system_peripheral(std::uint16_t device_id) { return {0x8086, device_id, 0x088000, 0, 0}; }

std::string config_of(pci::Address at) { return pci::sysfs_path(at) + "/config"; }

}  // namespace

pci::Address address(std::string_view text) {
  const auto parsed = pci::parse_address(text);
  if (!parsed) throw Error(fmt::format("'{}' is not a PCI address", text));
  return *parsed;
}

std::optional<int> Processor::unit_of_free_running(int number) const {
  if (is_before_sapphire_rapids()) return number;
  if (number >= std::ssize(units)) return std::nullopt;
  return units.at(static_cast<std::size_t>(number + free_running_shift) % units.size());
}

Processor genoa(int sockets) {
  return {.model = 0x11, .units = {0, 1, 2, 3}, .sockets = sockets, .numa_nodes = sockets, .family = 0x19};
}

Processor turin(int sockets) {
  return {.model = 0x02, .units = {0, 1, 2, 3, 4, 5, 6, 7}, .sockets = sockets, .numa_nodes = sockets, .family = 0x1a};
}

Board::Board(Processor processor) : processor_(std::move(processor)) {
  sysfs.write("devices/system/cpu/modalias",
              fmt::format("cpu:type:x86,ven{:04X}fam{:04X}mod{:04X}:feature:,0000,0001", processor_.is_amd() ? 2 : 0,
                          processor_.family, processor_.model));
  if (processor_.is_amd()) {
    add_fabric();
  } else {
    add_uncore();
  }
  sysfs.add_name("class/iommu");
  const int cpus = processor_.sockets * processor_.dies_per_socket * kCpusPerDie;
  online_.resize(static_cast<std::size_t>(cpus));
  for (int cpu = 0; cpu < cpus; ++cpu) set_cpu_online(cpu, true);
  const int per_node = cpus / processor_.numa_nodes;
  for (int node = 0; node < processor_.numa_nodes; ++node) {
    sysfs.write(fmt::format("devices/system/node/node{}/cpulist", node),
                fmt::format("{}-{}", node * per_node, (node + 1) * per_node - 1));
  }
}

void Board::add_uncore() {
  for (const int unit : processor_.units) {
    add_pmu(fmt::format("uncore_iio_{}", unit), kIioTypes + static_cast<unsigned>(unit));
    const bool skylake = processor_.parts == 4;
    sysfs.write(pmus_.back() + "format/ch_mask", skylake ? "config:36-43" : "config:36-47");
    sysfs.write(pmus_.back() + "format/fc_mask", skylake ? "config:44-46" : "config:48-50");
    if (processor_.has_ring_ports)
      add_pmu(fmt::format("uncore_irp_{}", unit), kRingPortTypes + static_cast<unsigned>(unit));
  }
  // The kernel makes one for every number up to the highest, also where there is no stack.
  for (int unit = 0; !processor_.units.empty() && unit <= processor_.units.back(); ++unit)
    add_pmu(fmt::format("uncore_iio_free_running_{}", unit), kFreeRunningTypes + static_cast<unsigned>(unit));
  for (unsigned link = 0; processor_.sockets > 1 && !processor_.units.empty() && link < kUpiLinks; ++link) {
    add_pmu(fmt::format("uncore_upi_{}", link), kUpiTypes + link);
  }
  for (int channel = 0; channel < processor_.memory_channels; ++channel)
    add_pmu(fmt::format("uncore_imc_{}", channel), kMemoryTypes + static_cast<unsigned>(channel));
  for (int slice = 0; slice < processor_.cache_slices; ++slice) {
    add_pmu(fmt::format("uncore_cha_{}", slice), kSliceTypes + static_cast<unsigned>(slice));
    sysfs.write(pmus_.back() + "format/umask", "config:8-15,32-55");
  }
}

void Board::add_fabric() {
  for (int socket = 0; socket < processor_.sockets; ++socket)
    add({{0, 0}, static_cast<std::uint8_t>(kFabric.device + socket), 0}, {0x1022, 0x14ad, 0x060000});
  for (unsigned offset = 0; offset < 16 * 8; offset += 4) sysfs.write_dword(config_of(kFabric), kBusRanges + offset, 0);
  if (processor_.units.empty()) return;
  add_pmu("amd_df", kFabricType);
  sysfs.write(pmus_.back() + "format/event", "config:0-7,32-37");
  sysfs.write(pmus_.back() + "format/umask", "config:8-15,24-27");
}

void Board::route_to_complex(const StackId& stack, pci::Bus bus) {
  const unsigned offset = kBusRanges + 8 * next_bus_range_++;
  const auto destination =
      static_cast<unsigned>(0x20 + stack.unit + stack.die.socket * (processor_.family == 0x19 ? 0x100 : 0x80));
  sysfs.write_dword(config_of(kFabric), offset, 3U | bus.domain << 8U | unsigned{bus.number} << 16U);
  sysfs.write_dword(config_of(kFabric), offset + 4, destination | (bus.number + 0xfU) << 16U);
}

void Board::add_pmu(const std::string& name, std::uint32_t type) {
  const std::string& path = pmus_.emplace_back(fmt::format("{}/{}/", perf::kPmuFolder, name));
  sysfs.write(path + "type", std::to_string(type));
  sysfs.write(path + "format/event", "config:0-7");
  sysfs.write(path + "format/umask", "config:8-15");
}

Die Board::die_of_cpu(int cpu) const {
  const int die = cpu / kCpusPerDie;
  return {die / processor_.dies_per_socket, die % processor_.dies_per_socket};
}

void Board::set_cpu_online(int cpu, bool online) {
  online_.at(static_cast<std::size_t>(cpu)) = online;
  const std::string topology = fmt::format("devices/system/cpu/cpu{}/topology", cpu);
  if (online) {
    sysfs.write(topology + "/physical_package_id", std::to_string(die_of_cpu(cpu).socket));
    sysfs.write(topology + "/die_id", std::to_string(cpu / kCpusPerDie));
  } else {
    sysfs.remove(topology);
  }
  write_cpumasks();
}

void Board::write_cpumasks() {
  std::vector<std::string> all;
  std::vector<std::string> first_of_die;
  std::optional<std::size_t> last_die;
  for (std::size_t cpu = 0; cpu < online_.size(); ++cpu) {
    if (!online_[cpu]) continue;
    all.push_back(std::to_string(cpu));
    if (last_die != cpu / kCpusPerDie) first_of_die.push_back(all.back());
    last_die = cpu / kCpusPerDie;
  }
  sysfs.write("devices/system/cpu/online", join(all, ","));
  for (const auto& path : pmus_) sysfs.write(path + "cpumask", join(first_of_die, ","));
}

void Board::add_stack(const StackId& stack, pci::Bus bus, unsigned sad) {
  if (processor_.is_amd()) return route_to_complex(stack, bus);
  if (processor_.has_die_files) {
    const int die = stack.die.socket * processor_.dies_per_socket + stack.die.index;
    sysfs.write(fmt::format("{}/uncore_iio_{}/die{}", perf::kPmuFolder, stack.unit, die), to_string(bus));
    return;
  }
  add({bus, 0, 0}, system_peripheral(0x09a2));
  sysfs.write_dword(config_of({bus, 0, 0}), 0x3f4,
                    static_cast<std::uint32_t>(stack.die.socket % processor_.sockets_per_chassis));
  const auto [entry, is_first] = bus_register_of_socket_.try_emplace(stack.die.socket, pci::Address{bus, 0x1d, 0});
  if (is_first) {
    add(entry->second, system_peripheral(0x09a6));
    set(entry->second, "numa_node", std::to_string(stack.die.socket * processor_.numa_nodes / processor_.sockets));
    add({bus, 0x1e, 3}, system_peripheral(0x325b));
    sysfs.write_dword(config_of({bus, 0x1e, 3}), 0x94, processor_.die_type << 6U);
  }
  const auto set_bits = [this, config = config_of(entry->second)](unsigned offset, std::uint32_t bits) {
    sysfs.write_dword(config, offset, sysfs.read_dword(config, offset).value_or(0) | bits);
  };
  set_bits(0x1a0, 1U << sad);
  set_bits((sad < 16 ? 0x190 : 0x1c0) + sad % 16 / 4 * 4, unsigned{bus.number} << (sad % 4 * 8));
}

void Board::set_memory_speed(std::uint32_t megatransfers) {
  sysfs.write("firmware/dmi/entries/17-0/length", "84");
  sysfs.write_dword("firmware/dmi/entries/17-0/raw", 0x20, megatransfers);
}

void Board::hide_registers() {
  for (const auto& entry : installed_) sysfs.remove(config_of(entry.first));
}

void Board::set(pci::Address at, const std::string& file, std::string_view text) {
  sysfs.write(fmt::format("{}/{}", pci::sysfs_path(at), file), text);
}

void Board::configure(pci::Address at, const pci::FunctionSettings& settings) {
  const auto size = [](int bytes) { return static_cast<unsigned>(std::countr_zero(static_cast<unsigned>(bytes)) - 7); };
  const auto bit = [](bool set, unsigned place) { return set ? 1U << place : 0U; };
  const auto write = [&](unsigned offset, std::uint32_t value) { sysfs.write_dword(config_of(at), offset, value); };
  write(0x34, 0x40);
  write(0x40, 0x7001);  // power management, and then PCI Express at 0x70
  write(0x70, 0x0010);
  write(0x74, size(settings.best_payload_bytes) | bit(settings.supports_extended_tags, 5));
  write(0x78,
        size(settings.payload_bytes) << 5U | bit(settings.extended_tags, 8) | size(settings.read_request_bytes) << 12U);
  write(0x80, bit(settings.aspm_l0s, 0) | bit(settings.aspm_l1, 1));
  write(0x100, 0x14810001);  // error reporting, and then Access Control Services at 0x148
  write(0x148, 0x0001000d);
  write(0x14c, settings.redirects_peers ? 0x001d001f : 0x0000001f);
}

void Board::set_errors(pci::Address at, int correctable) {
  set(at, "aer_dev_correctable", fmt::format("RxErr {0}\nBadTLP {0}\nTOTAL_ERR_COR {0}\n", correctable));
  set(at, "aer_dev_nonfatal", "DLP 0\nTOTAL_ERR_NONFATAL 0\n");
  set(at, "aer_dev_fatal", "DLP 0\nTOTAL_ERR_FATAL 0\n");
}

void Board::route_interrupts(pci::Address at, const std::vector<int>& cpus) {
  for (const int cpu : cpus) {
    set(at, fmt::format("msi_irqs/{}", next_irq_), "msix");
    procfs.write(fmt::format("irq/{}/effective_affinity_list", next_irq_++), std::to_string(cpu));
  }
}

void Board::write_link(pci::Address at, std::string_view which, int generation, int lanes) {
  set(at, fmt::format("{}_link_speed", which), kSpeeds.at(static_cast<std::size_t>(generation)));
  set(at, fmt::format("{}_link_width", which), std::to_string(lanes));
}

void Board::install(pci::Address at, Installed installed) {
  installed.path += "/" + to_string(at);
  sysfs.link(pci::sysfs_path(at), installed.path);
  const Card& card = installed.card;
  set(at, "vendor", fmt::format("{:#06x}", card.vendor_id));
  set(at, "device", fmt::format("{:#06x}", card.device_id));
  set(at, "class", fmt::format("{:#08x}", card.class_code));
  if (card.generation > 0) {
    write_link(at, "max", card.generation, card.lanes);
    write_link(at, "current", 1, 0);
    configure(at, kUsualSettings);
  }
  installed_[at] = std::move(installed);
}

void Board::add(pci::Address at, const Card& card, std::optional<pci::Address> vmd) {
  const std::string above = vmd ? installed_.at(*vmd).path : "../../../devices";
  install(at, {card, std::nullopt, fmt::format("{}/pci{}", above, to_string(at.bus))});
  if (card.generation > 0) set(at, to_string(at) + ":pcie002/uevent", "");  // the kernel handles a root port's errors
}

void Board::plug(pci::Address parent, pci::Address at, const Card& card) {
  const Installed& above = installed_.at(parent);
  install(at, {card, parent, above.path});
  int bridges_above = 0;
  for (std::optional<pci::Address> up = parent; up; up = installed_.at(*up).parent) ++bridges_above;
  // Below a switch's upstream port lies its internal bus, which is no link.
  if (card.generation > 0 && bridges_above % 2 == 1) {
    train(at, std::min(card.generation, above.card.generation), std::min(card.lanes, above.card.lanes));
  }
}

void Board::add_class_device(pci::Address at, std::string_view subsystem, const std::string& name,
                             const std::function<double(Direction)>& moved) {
  const std::string folder = fmt::format("{}{}/{}", subsystem == "block" ? "" : "class/", subsystem, name);
  sysfs.link(folder, fmt::format("{}/{}/{}", installed_.at(at).path, subsystem, name));
  const auto count = [moved](Direction direction, double unit) {
    return static_cast<std::uint64_t>(moved(direction) / unit);
  };
  const auto add_file = [&](const std::string& file, Direction direction, double unit) {
    sysfs.add_name(folder + file);
    sysfs.live_files[folder + file] = [=] { return std::to_string(count(direction, unit)); };
  };
  if (subsystem == "block") {
    sysfs.live_files[folder + "/stat"] = [count] {
      return fmt::format("1 0 {:8} 0 1 0 {:8} 0 0 0 0", count(kFromDevice, 512), count(kToDevice, 512));
    };
  } else if (subsystem == "net") {
    add_file("/statistics/tx_bytes", kToDevice, 1);
    add_file("/statistics/rx_bytes", kFromDevice, 1);
  } else {
    add_file("/ports/1/counters/port_xmit_data", kToDevice, 4);
    add_file("/ports/1/counters/port_rcv_data", kFromDevice, 4);
  }
}

void Board::train(pci::Address device, int generation, int lanes) {
  write_link(device, "current", generation, lanes);
  write_link(installed_.at(device).parent.value(), "current", generation, lanes);
}

}  // namespace pciemon::sim
