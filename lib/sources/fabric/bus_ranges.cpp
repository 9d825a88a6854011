#include "fabric/bus_ranges.h"

namespace pciemon::fabric {
namespace {

// Each socket's fabric routes the buses of both sockets. The fields are as in illumos's sys/amdzen/df.h.
constexpr pci::Address kFabricOfFirstSocket{{0, 0}, 0x18, 0};
constexpr pci::Address kFabricOfSecondSocket{{0, 0}, 0x19, 0};
constexpr unsigned kFirstBusRange = 0xc80;
constexpr unsigned kReadsAndWritesAreRouted = 0b11;
constexpr int kIdOfFirstComplex = 0x20;

constexpr unsigned bits(std::uint32_t value, unsigned lowest, unsigned count) {
  return value >> lowest & ((1U << count) - 1);
}

}  // namespace

topology::StackBuses read_bus_ranges(const FileTree& sysfs, const Generation& generation, const pci::Tree& tree) {
  const std::string config = pci::sysfs_path(kFabricOfFirstSocket) + "/config";
  topology::StackBuses buses;
  for (unsigned range = 0; range < generation.bus_ranges; ++range) {
    const auto base = sysfs.read_dword(config, kFirstBusRange + 8 * range);
    const auto limit = sysfs.read_dword(config, kFirstBusRange + 8 * range + 4);
    if (!base || !limit) return {{}, "the fabric's bus registers cannot be read without CAP_SYS_ADMIN"};
    const unsigned destination = bits(*limit, 0, 12);
    const auto socket = static_cast<int>(destination >> generation.socket_bit);
    // That the n-th ID has the n-th event is inferred, so these places are unconfirmed.
    const int complex = static_cast<int>(bits(destination, 0, generation.socket_bit)) - kIdOfFirstComplex;
    if (bits(*base, 0, 2) != kReadsAndWritesAreRouted || socket > 1 || complex < 0 || complex >= generation.complexes)
      continue;
    for (const auto& [address, function] : tree) {
      const bool is_in_range = address.bus.domain == bits(*base, 8, 8) && address.bus.number >= bits(*base, 16, 8) &&
                               address.bus.number <= bits(*limit, 16, 8);
      if (is_in_range && !function.parent)
        buses.by_root_bus[address.bus] = {{{socket, 0}, complex}, Mapping::kRegisters};
    }
  }
  return buses;
}

bool has_two_sockets(const pci::Tree& tree) { return tree.contains(kFabricOfSecondSocket); }

}  // namespace pciemon::fabric
