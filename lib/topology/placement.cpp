#include "topology/placement.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "topology/integrated.h"

namespace pciemon::topology {
namespace {

using iio::Mapping;
using RootBuses = std::map<pci::Bus, iio::StackOfBus>;

constexpr std::string_view kUnknownRemedy =
    "bytes are exported by stack and part instead; the 'stacks' and 'ports' settings can supply the mapping";

// What makes traffic on one stack.
struct Occupants {
  std::optional<Mapping> bus_mapping;     // absent while the stack's root bus is unknown
  std::map<int, std::size_t> root_ports;  // the populated ones, by part
  bool has_chipset = false;
  bool has_accelerator = false;
  bool has_unknown_part = false;
  Port integrated;  // collects the devices of the chipset and the accelerators
};

using Occupancy = std::map<iio::StackId, Occupants>;

RootBuses overlay(RootBuses buses, const Settings& settings) {
  for (const auto& entry : settings.stacks) {
    std::erase_if(buses, [&](const auto& known) { return known.second.stack == entry.second; });
  }
  for (const auto& [bus, stack] : settings.stacks) buses[bus] = {stack, Mapping::kConfig};
  return buses;
}

// QAT and DLB have root buses of their own, one and three above that of their stack.
const iio::StackOfBus* stack_of(const RootBuses& buses, const pci::Function& function) {
  const pci::Bus bus = function.vmd.value_or(function.address).bus;
  const int reach = is_accelerator(function) ? 3 : 0;
  auto entry = buses.upper_bound(bus);
  if (entry == buses.begin()) return nullptr;
  --entry;
  return entry->first.domain == bus.domain && bus.number - entry->first.number <= reach ? &entry->second : nullptr;
}

void attach(Port& port, const pci::Tree& tree, const pci::Function& top) {
  if (top.is_bridge()) port.bridges.push_back(top.address);
  for (const auto* endpoint : pci::endpoints_below(tree, top)) port.endpoints.push_back(endpoint->address);
}

Port make_root_port(const Machine& machine, const pci::Function& function, const iio::StackOfBus* home,
                    const Settings& settings) {
  Port port;
  port.id = to_string(function.address);
  port.address = function.address;
  attach(port, machine.tree, function);
  if (home != nullptr) {
    port.stack = home->stack;
    port.mapping = home->mapping;
  }
  if (!function.vmd) port.part = part_of_root_port(function.address, *machine.uncore.generation);
  if (const auto set = settings.ports.find(function.address); set != settings.ports.end()) {
    if (set->second.stack) port.stack = set->second.stack;
    if (set->second.part) port.part = set->second.part;
    if (set->second.stack || set->second.part) port.mapping = Mapping::kConfig;
  }
  if (!port.stack || !port.part || *port.part >= machine.uncore.generation->parts) {
    port.part.reset();
    port.mapping = Mapping::kUnknown;
  }
  return port;
}

void find_root_ports_and_integrated(Machine& machine, const RootBuses& buses, const Settings& settings,
                                    Occupancy& occupancy) {
  std::set<pci::Address> vmd_with_visible_ports;
  for (const auto& entry : machine.tree) {
    if (entry.second.vmd) vmd_with_visible_ports.insert(*entry.second.vmd);
  }
  for (const auto& [address, function] : machine.tree) {
    if (function.parent) continue;
    const iio::StackOfBus* home = stack_of(buses, function);
    const pci::Function* chipset = home != nullptr ? find_chipset(machine.tree, address.bus) : nullptr;
    if (chipset != nullptr) occupancy[home->stack].has_chipset = true;
    if (chipset != nullptr && belongs_to_chipset(function, *chipset, *machine.uncore.generation)) {
      attach(occupancy[home->stack].integrated, machine.tree, function);
    } else if (function.is_bridge()) {
      machine.ports.push_back(make_root_port(machine, function, home, settings));
    } else if (home != nullptr && is_accelerator(function)) {
      occupancy[home->stack].has_accelerator = true;
      // The functions of a DMA engine are its channels, not devices of their own.
      if (address.function == 0) attach(occupancy[home->stack].integrated, machine.tree, function);
    } else if (home != nullptr && is_vmd_controller(function) && !vmd_with_visible_ports.contains(address)) {
      occupancy[home->stack].has_unknown_part = true;
      machine.notes.push_back(
          fmt::format("the drives of VMD controller {} are not visible; bytes are exported by "
                      "stack and part instead",
                      to_string(address)));
    }
  }
}

// Gives each populated root port its part. Returns whether any is left whose stack is unknown.
bool seat_root_ports(Machine& machine, Occupancy& occupancy) {
  bool some_stack_unknown = false;
  std::map<iio::StackId, std::vector<std::string>> partless;
  // Configured ports go first, so that they displace a port that a wrong table puts in their seat.
  for (const bool configured : {true, false}) {
    for (std::size_t index = 0; index < machine.ports.size(); ++index) {
      Port& port = machine.ports[index];
      if (port.is_empty_slot() || (port.mapping == Mapping::kConfig) != configured) continue;
      if (!port.stack) {
        some_stack_unknown = true;
      } else if (!port.part || !occupancy[*port.stack].root_ports.emplace(*port.part, index).second) {
        port.part.reset();
        port.mapping = Mapping::kUnknown;
        if (configured) continue;  // the second pass lists it
        occupancy[*port.stack].has_unknown_part = true;
        partless[*port.stack].push_back(port.id);
      }
    }
  }
  for (const auto& [stack, ports] : partless) {
    machine.notes.push_back(fmt::format("it is not known which part of {} counts {}; {}", to_string(stack),
                                        join(ports, ", "), kUnknownRemedy));
  }
  return some_stack_unknown;
}

std::size_t add_pseudo_port(Machine& machine, Port port, const iio::StackId& stack, std::optional<int> part) {
  port.id = to_string(stack) + (part ? fmt::format("/part{}", *part) : "/all");
  port.stack = stack;
  port.part = part;
  machine.ports.push_back(std::move(port));
  return machine.ports.size() - 1;
}

std::vector<std::size_t> choose_counted_ports(Machine& machine, const iio::StackId& stack, Occupants occupants,
                                              bool sharing) {
  const iio::Generation& generation = *machine.uncore.generation;
  const bool has_integrated = occupants.has_chipset || occupants.has_accelerator;
  occupants.integrated.kind = occupants.has_chipset ? PortKind::kChipset : PortKind::kAccelerator;
  occupants.integrated.mapping = occupants.bus_mapping.value_or(Mapping::kUnknown);
  Port unattributed;
  unattributed.kind = PortKind::kUnattributed;

  auto& seats = occupants.root_ports;
  if (seats.empty() && !occupants.has_unknown_part) {
    // As a whole, the chipset and accelerators need no turns and no trust in their part numbers.
    if (!has_integrated) return {};
    return {add_pseudo_port(machine, occupants.integrated, stack, std::nullopt)};
  }
  const bool single = seats.size() == 1 && !has_integrated && !occupants.has_unknown_part;
  if (!single && !sharing) return {add_pseudo_port(machine, unattributed, stack, std::nullopt)};

  const auto chipset_part = generation.chipset_part;
  const bool seat_chipset = occupants.has_chipset && chipset_part && !seats.contains(*chipset_part);
  if (seat_chipset) seats[*chipset_part] = add_pseudo_port(machine, occupants.integrated, stack, chipset_part);
  const bool count_the_rest =
      occupants.has_unknown_part || occupants.has_accelerator || (occupants.has_chipset && !seat_chipset);
  std::vector<std::size_t> counted;
  for (int part = 0; part < generation.parts; ++part) {
    if (seats.contains(part)) {
      counted.push_back(seats[part]);
    } else if (count_the_rest) {
      counted.push_back(add_pseudo_port(machine, unattributed, stack, part));
    }
  }
  return counted;
}

void note_settings_without_effect(Machine& machine, const Settings& settings) {
  const auto note_stack = [&](const iio::StackId& stack) {
    if (machine.uncore.iio.empty() || std::ranges::count(machine.stacks, stack, &Stack::id) > 0) return;
    machine.notes.push_back(fmt::format("the configuration names {}, which is absent or offline", to_string(stack)));
  };
  for (const auto& entry : settings.stacks) note_stack(entry.second);
  for (const auto& [address, port] : settings.ports) {
    if (port.stack) note_stack(*port.stack);
    if (std::ranges::count(machine.ports, address, &Port::address) > 0) continue;
    const auto owner = std::ranges::find_if(machine.ports, [wanted = address](const Port& candidate) {
      return std::ranges::count(candidate.endpoints, wanted) > 0;
    });
    machine.notes.push_back(fmt::format("the configuration names {}, which is not a CPU root port{}",
                                        to_string(address),
                                        owner != machine.ports.end() ? "; that device is behind " + owner->id : ""));
  }
}

}  // namespace

void place_ports(Machine& machine, const iio::StackBuses& discovered, const Settings& settings) {
  const RootBuses buses = overlay(discovered.by_root_bus, settings);
  Occupancy occupancy;
  for (const auto& entry : buses) occupancy[entry.second.stack].bus_mapping = entry.second.mapping;
  find_root_ports_and_integrated(machine, buses, settings, occupancy);
  const bool some_stack_unknown = seat_root_ports(machine, occupancy) || buses.empty();
  if (some_stack_unknown && !machine.uncore.iio.empty()) {
    const std::string why = discovered.why_unknown.empty() ? "no stack claims their root bus" : discovered.why_unknown;
    machine.notes.push_back(fmt::format("root ports cannot be tied to a stack: {}; {}", why, kUnknownRemedy));
  }

  for (const auto& [id, cpu] : machine.uncore.stacks()) {
    Occupants& occupants = occupancy[id];
    if (some_stack_unknown && !occupants.bus_mapping) occupants.has_unknown_part = true;
    if (settings.watch_every_part) occupants = {.has_unknown_part = true};
    Stack stack{id, cpu, false, choose_counted_ports(machine, id, occupants, settings.sharing)};
    // Slots can be filled later, but a stack that is absent or holds accelerators has no lanes.
    stack.may_share =
        settings.sharing && (stack.ports.size() > 1 || (occupants.bus_mapping && !occupants.has_accelerator));
    machine.stacks.push_back(std::move(stack));
  }
  note_settings_without_effect(machine, settings);
}

}  // namespace pciemon::topology
