#include "iio/stack_buses.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "host/error.h"

namespace pciemon::iio {
namespace {

using topology::StackBuses;

// Register layout from Intel PCM (src/pcm-iio-topology.cpp, src/utils.cpp).
constexpr std::uint16_t kBusNumbersDevice = 0x09a6;
constexpr unsigned kValidSads = 0x1a0;
constexpr unsigned kBusesOfSad0 = 0x190;
constexpr unsigned kBusesOfSad16 = 0x1c0;
constexpr unsigned kSadControl = 0x3f4;  // bits 3:0 are the socket
constexpr std::uint16_t kCapabilityDevice = 0x325b;
constexpr unsigned kCapabilityId4 = 0x94;  // bits 7:6 are the die type
constexpr unsigned kXccDie = 3;
constexpr unsigned kMccDie = 1;
constexpr std::size_t kMostDies = 256;

// The kernel numbers dies in the order of their packages, whether or not they are online. With all online, that
// order is visible; otherwise it follows from the socket number, provided that socket numbers have no gaps.
std::vector<Die> logical_dies(const Uncore& uncore, std::size_t count) {
  std::set<Die> online;
  for (const auto& entry : uncore.die_of_cpu) online.insert(entry.second);
  if (online.size() >= count) return {online.begin(), online.end()};
  std::vector<Die> dies;
  for (int n = 0; dies.size() < count; ++n) dies.push_back({n / uncore.dies_per_socket, n % uncore.dies_per_socket});
  if (!std::ranges::includes(dies, online)) {
    throw Error("a socket is offline and the socket numbers have gaps, so the kernel's die numbers are ambiguous");
  }
  return dies;
}

void read_kernel_files(const FileTree& sysfs, const Uncore& uncore, StackBuses& buses) {
  struct File {
    int unit;
    std::size_t die;
    pci::Bus bus;
  };
  std::vector<File> files;
  std::size_t die_count = 0;
  for (const auto& pmu : uncore.iio) {
    const std::string folder = fmt::format("{}/{}", perf::kPmuFolder, pmu.name);
    for (const auto& name : sysfs.list(folder)) {
      const auto die = name.starts_with("die") ? parse_integer<std::size_t>(name.substr(3)) : std::nullopt;
      if (!die || *die >= kMostDies) continue;
      die_count = std::max(die_count, *die + 1);
      const auto text = sysfs.read(fmt::format("{}/{}", folder, name)).value_or("");
      const auto bus = text.size() >= std::string_view("0000:00").size() ? pci::parse_bus(text) : std::nullopt;
      // Since Linux 6.2, the file of a stack that does not exist reads 0000:00.
      if (!bus || (*bus == pci::Bus{} && (pmu.number != uncore.generation->dmi_unit || *die != 0))) continue;
      files.push_back({pmu.number, *die, *bus});
    }
  }
  if (files.empty()) throw Error("the kernel publishes no uncore_iio_N/dieN files, which came with Linux 5.9 and 5.14");
  const auto dies = logical_dies(uncore, die_count);
  for (const auto& file : files) buses.by_root_bus[file.bus] = {{dies.at(file.die), file.unit}, Mapping::kKernel};
}

std::uint32_t read_register(const FileTree& sysfs, pci::Address address, unsigned offset) {
  const auto value = sysfs.read_dword(pci::sysfs_path(address) + "/config", offset);
  if (!value) {
    throw Error(
        fmt::format("register {:#x} of {} cannot be read, which takes CAP_SYS_ADMIN", offset, to_string(address)));
  }
  return *value;
}

void require_xcc_die(const FileTree& sysfs, const Generation& generation, const pci::Tree& tree) {
  for (const auto& [address, function] : tree) {
    if (!function.is_intel(kCapabilityDevice)) continue;
    const unsigned die_type = read_register(sysfs, address, kCapabilityId4) >> 6U & 3U;
    if (die_type == kXccDie) return;
    const std::string die = die_type == kMccDie ? "the MCC die" : fmt::format("die type {}", die_type);
    throw Error(fmt::format("no stack table is published for {} of {}", die, generation.name));
  }
  throw Error("firmware hides device 8086:325b, which tells the XCC die from the MCC die");
}

// What one socket's bus-number device says.
struct SocketRegisters {
  pci::Address device;
  int socket = 0;
  std::map<pci::Bus, int> unit_of_bus;
};

SocketRegisters read_socket_registers(const FileTree& sysfs, pci::Address device, const UnitOfSad& units) {
  SocketRegisters registers{device};
  const std::uint32_t valid = read_register(sysfs, device, kValidSads);
  if (valid == ~0U) return registers;  // a device that does not answer reads all ones
  for (const auto& [sad_number, unit] : units) {
    const auto sad = static_cast<unsigned>(sad_number);
    if ((valid >> sad & 1U) == 0) continue;
    const unsigned byte = sad < 16 ? kBusesOfSad0 + sad : kBusesOfSad16 + sad - 16;
    const std::uint32_t four_buses = read_register(sysfs, device, byte & ~3U);
    const pci::Bus bus{device.bus.domain, static_cast<std::uint8_t>(four_buses >> (8 * (byte & 3U)))};
    if (registers.unit_of_bus.empty())
      registers.socket = static_cast<int>(read_register(sysfs, {bus, 0, 0}, kSadControl) & 0xfU);
    registers.unit_of_bus[bus] = unit;
  }
  return registers;
}

// In a scale-up server each chassis numbers its sockets from 0, and only the kernel numbers them across the machine.
void take_repeated_sockets_from_the_kernel(const FileTree& sysfs, std::vector<SocketRegisters>& sockets) {
  const auto repeats = [&](const SocketRegisters& one) {
    return std::ranges::any_of(sockets, [&](const SocketRegisters& other) {
      return other.socket == one.socket && other.unit_of_bus != one.unit_of_bus;
    });
  };
  if (std::ranges::none_of(sockets, repeats)) return;
  for (SocketRegisters& registers : sockets) {
    const auto node = sysfs.read_integer<int>(pci::sysfs_path(registers.device) + "/numa_node");
    registers.socket = (node >= 0 ? socket_of_node(sysfs, *node) : std::nullopt).value_or(-1);
  }
  if (std::ranges::count(sockets, -1, &SocketRegisters::socket) > 0 || std::ranges::any_of(sockets, repeats))
    throw Error("the registers give several sockets the same number, and the NUMA nodes do not tell them apart");
}

void read_registers(const FileTree& sysfs, const Uncore& uncore, const pci::Tree& tree, StackBuses& buses) {
  const Generation& generation = *uncore.generation;
  if (generation.table_is_of_xcc_die) require_xcc_die(sysfs, generation, tree);
  std::vector<SocketRegisters> sockets;
  for (const auto& [address, function] : tree) {
    if (!function.is_intel(kBusNumbersDevice)) continue;
    try {
      auto registers = read_socket_registers(sysfs, address, generation.unit_of_sad);
      if (!registers.unit_of_bus.empty()) sockets.push_back(std::move(registers));
    } catch (const Error& error) {
      if (buses.why_unknown.empty()) buses.why_unknown = error.what();
    }
  }
  if (sockets.empty() && buses.why_unknown.empty())
    throw Error("firmware hides device 8086:09a6, which holds the bus numbers of the stacks");
  take_repeated_sockets_from_the_kernel(sysfs, sockets);
  for (const SocketRegisters& registers : sockets) {
    for (const auto& [bus, unit] : registers.unit_of_bus) {
      if (find_unit(uncore.iio, unit) == nullptr) {
        throw Error(fmt::format("the stack table for {} names uncore_iio_{}, which this machine does not have",
                                generation.name, unit));
      }
      buses.by_root_bus[bus] = {{{registers.socket, 0}, unit}, Mapping::kRegisters};
    }
  }
}

}  // namespace

StackBuses read_stack_buses(const FileTree& sysfs, const Uncore& uncore, const pci::Tree& tree) {
  StackBuses buses;
  if (uncore.iio.empty()) return buses;
  try {
    switch (uncore.generation->bus_source) {
      case BusSource::kKernelFiles:
        read_kernel_files(sysfs, uncore, buses);
        break;
      case BusSource::kRegisters:
        read_registers(sysfs, uncore, tree, buses);
        break;
      case BusSource::kNowhere:
        throw Error(fmt::format("no stack table is published for {}", uncore.generation->name));
    }
  } catch (const Error& error) {
    buses = {{}, error.what()};
  }
  return buses;
}

}  // namespace pciemon::iio
