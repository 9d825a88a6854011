#include "fabric/finder.h"

#include <algorithm>

#include "fabric/fabric.h"
#include "topology/ports.h"
#include "topology/stack_map.h"

namespace pciemon::fabric {
namespace {

// Each socket's fabric routes the buses of both sockets. The fields are as in illumos's sys/amdzen/df.h.
constexpr pci::Address kFabricOfFirstSocket{{0, 0}, 0x18, 0};
constexpr unsigned kFirstBusRange = 0xc80;
constexpr unsigned kReadsAndWritesAreRouted = 0b11;
constexpr int kIdOfFirstComplex = 0x20;

constexpr unsigned bits(std::uint32_t value, unsigned lowest, unsigned count) {
  return value >> lowest & ((1U << count) - 1);
}

// To which root complex the fabric routes each root bus. It needs CAP_SYS_ADMIN, so the daemon calls it only once.
topology::StackBuses read_bus_ranges(const FileTree& sysfs, const Generation& generation, const pci::Tree& tree) {
  const std::string config = pci::sysfs_path(kFabricOfFirstSocket) + "/config";
  topology::StackBuses buses;
  for (unsigned range = 0; range < generation.bus_ranges; ++range) {
    const auto base = sysfs.read_dword(config, kFirstBusRange + 8 * range);
    const auto limit = sysfs.read_dword(config, kFirstBusRange + 8 * range + 4);
    if (!base || !limit) return {{}, "the fabric's bus registers cannot be read without CAP_SYS_ADMIN"};
    const unsigned destination = bits(*limit, 0, 12);
    const auto socket = static_cast<int>(destination >> generation.socket_bit);
    // We infer that the complex with the n-th ID is counted by the n-th event, so these places are unconfirmed.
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

ProcessorInfo describe(const Fabric& fabric) {
  ProcessorInfo processor{.name = ProcessorInfo::kUnknownName, .model = fabric.model};
  if (fabric.generation == nullptr) return processor;
  processor.name = fabric.generation->name;
  processor.is_known = true;
  processor.first_kernel = kFirstKernel;
  processor.counter_units = fabric.absence ? 0 : static_cast<std::size_t>(fabric.generation->complexes);
  processor.units_are = "root complexes on each socket";
  processor.rounding = "This CPU counts beats of 64 bytes, which rounds short transfers up.";
  return processor;
}

// The CPU's own USB and SATA controllers are its chipset. Its other functions, such as the security processor, are left
// out.
void add_on_chip_devices(Machine& machine, const pci::Function& top, const topology::StackMap& stacks) {
  for (const pci::Function* endpoint : pci::endpoints_below(machine.tree, top)) {
    if (classify(*endpoint) == pci::DeviceClass::kOther) continue;
    Port& chipset = topology::port_without_a_channel(machine, top.address.bus, PortKind::kChipset);
    chipset.endpoints.push_back(endpoint->address);
    if (const topology::StackOfBus* home = stacks.stack_of(top.address.bus)) {
      chipset.stack = home->stack;
      chipset.mapping = home->mapping;
    }
  }
}

void find_ports(Machine& machine, const topology::StackMap& stacks) {
  for (const auto& [address, function] : machine.tree) {
    if (function.parent || topology::only_holds_registers(function)) continue;
    if (function.vendor_id == pci::kVendorAmd && (!function.is_bridge() || pci::is_amds_on_chip_bridge(address))) {
      add_on_chip_devices(machine, function, stacks);
    } else {
      machine.ports.push_back(function.is_bridge() ? stacks.port_of(function)
                                                   : topology::port_on_the_root_bus(function));
    }
  }
}

// Returns the index of the port under whose name the complex is counted.
std::size_t choose_counted_port(Machine& machine, const StackId& complex, bool all_are_placed) {
  std::vector<std::size_t> cards;
  std::vector<std::size_t> on_chip;
  for (std::size_t index = 0; index < machine.ports.size(); ++index) {
    Port& port = machine.ports[index];
    if (port.stack != complex || port.is_empty_slot()) continue;
    port.stack_is_undivided = true;
    (port.kind == PortKind::kRootPort ? cards : on_chip).push_back(index);
  }
  const auto is_a_disk = [&](pci::Address device) {
    return machine.class_devices.contains(device) && classify(machine.tree.at(device)) == pci::DeviceClass::kStorage;
  };
  // A disk on the CPU's own SATA would be in the card's figure.
  const bool has_disks = std::ranges::any_of(
      on_chip, [&](std::size_t index) { return std::ranges::any_of(machine.ports[index].endpoints, is_a_disk); });
  if (cards.size() == 1 && !has_disks) return cards.front();
  if (cards.empty() && on_chip.size() == 1) {
    machine.ports[on_chip.front()].id = name_of_place(complex, std::nullopt);
    return on_chip.front();
  }
  const Port whole{.kind = PortKind::kUnattributed,
                   .mapping = cards.empty() ? Mapping::kUnknown : machine.ports[cards.front()].mapping,
                   .stack_is_undivided = true,
                   .believed_empty = all_are_placed && cards.empty() && on_chip.empty()};
  return topology::add_port_of_a_place(machine, whole, complex, std::nullopt);
}

class ComplexFinder final : public topology::PortFinder {
 public:
  explicit ComplexFinder(const FileTree& sysfs) : sysfs_(sysfs) {}

  void find_counters(Machine& machine) override {
    const Fabric fabric = discover_fabric(sysfs_);
    machine.counter_units = fabric;
    machine.processor = describe(fabric);
    machine.why_no_counters = fabric.absence;
    for (const auto& [socket, cpu] : fabric.cpu_of_socket) {
      for (int complex = 0; complex < fabric.generation->complexes; ++complex)
        machine.stacks.push_back({.id = {{socket, 0}, complex}, .cpu = cpu});
    }
  }

  void place_ports(Machine& machine, const topology::Settings& settings) override {
    if (!evidence_ && !machine.why_no_counters) {
      evidence_ = {read_bus_ranges(sysfs_, *fabric_of(machine).generation, machine.tree),
                   {.why_incomplete = "an EPYC's counters cannot be probed"}};
    }
    const auto evidence = evidence_.value_or(topology::MappingEvidence{});
    const topology::StackMap stacks(machine, evidence, settings, [](pci::Address /*port*/) { return 0; });
    machine.probe = evidence.probe;
    machine.probe_refutes_published = stacks.probe_refutes_published();
    find_ports(machine, stacks);

    const bool all_are_placed = std::ranges::none_of(
        machine.ports, [](const Port& port) { return port.is_populated_root_port() && !port.stack; });
    if (!all_are_placed && evidence_) machine.mapping_problems.push_back(stacks.why_some_stack_is_unknown());
    for (Stack& stack : machine.stacks) stack.ports = {choose_counted_port(machine, stack.id, all_are_placed)};
  }

 private:
  const FileTree& sysfs_;
  std::optional<topology::MappingEvidence> evidence_;
};

}  // namespace

std::unique_ptr<topology::PortFinder> make_port_finder(const FileTree& sysfs) {
  return std::make_unique<ComplexFinder>(sysfs);
}

}  // namespace pciemon::fabric
