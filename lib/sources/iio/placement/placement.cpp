#include "iio/placement/placement.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "iio/placement/integrated.h"

namespace pciemon::iio {
namespace {

constexpr std::string_view kUnknownRemedy =
    "until the 'stacks' or 'ports' settings supply the mapping, those bytes are exported by stack and part";

void add_problem(Machine& machine, std::string cause, std::string_view remedy) {
  machine.mapping_problems.push_back({Problem::Kind::kMapping, "", std::move(cause), std::string(remedy)});
}

// What makes traffic on one stack.
struct StackContents {
  std::optional<Mapping> bus_mapping;     // absent while the stack's root bus is unknown
  std::map<int, std::size_t> root_ports;  // the populated ones, by part
  bool has_chipset = false;
  bool has_accelerator = false;
  bool has_unknown_part = false;
  Port integrated;  // collects the devices of the chipset and the accelerators
};

using ContentsByStack = std::map<StackId, StackContents>;

void attach(Port& port, const pci::Tree& tree, const pci::Function& top) {
  if (top.is_bridge()) port.bridges.push_back(top.address);
  for (const auto* endpoint : pci::endpoints_below(tree, top)) port.endpoints.push_back(endpoint->address);
}

Port make_root_port(const Machine& machine, const pci::Function& function, const StackMap& stacks) {
  Port port;
  port.id = to_string(function.address);
  port.address = function.address;
  attach(port, machine.tree, function);
  stacks.place(function, *uncore_of(machine).generation, port);
  return port;
}

// The devices of a chipset or accelerator whose stack is unknown are still listed, in a port without traffic.
Port& unplaced_port(Machine& machine, pci::Bus bus, PortKind kind) {
  const std::string id = fmt::format("{}/{}", to_string(bus), to_string(kind));
  const auto known = std::ranges::find(machine.ports, id, &Port::id);
  return known != machine.ports.end() ? *known : machine.ports.emplace_back(Port{.id = id, .kind = kind});
}

void find_root_ports_and_integrated(Machine& machine, const StackMap& stacks, ContentsByStack& by_stack) {
  std::set<pci::Address> vmd_with_visible_ports;
  for (const auto& entry : machine.tree) {
    if (entry.second.vmd) vmd_with_visible_ports.insert(*entry.second.vmd);
  }
  // Without counters the host may be no Xeon, and its root ports are all that can be recognised.
  const bool has_counters = !uncore_of(machine).iio.empty();
  for (const auto& [address, function] : machine.tree) {
    if (function.parent || is_plumbing(function) || vmd_with_visible_ports.contains(address)) continue;
    const StackOfBus* home = stacks.stack_of(function);
    const auto integrated_port = [&, bus = address.bus](PortKind kind) -> Port& {
      return home != nullptr ? by_stack[home->stack].integrated : unplaced_port(machine, bus, kind);
    };
    const pci::Function* chipset = has_counters ? find_chipset(machine.tree, address.bus) : nullptr;
    if (chipset != nullptr && home != nullptr) by_stack[home->stack].has_chipset = true;
    if (chipset != nullptr && belongs_to_chipset(function, *chipset, *uncore_of(machine).generation)) {
      attach(integrated_port(PortKind::kChipset), machine.tree, function);
    } else if (function.is_bridge()) {
      machine.ports.push_back(make_root_port(machine, function, stacks));
    } else if (has_counters && is_accelerator(function)) {
      if (home != nullptr) by_stack[home->stack].has_accelerator = true;
      // The functions of a DMA engine are its channels, not devices of their own.
      if (address.function == 0) attach(integrated_port(PortKind::kAccelerator), machine.tree, function);
    } else if (home != nullptr && is_vmd_controller(function)) {
      by_stack[home->stack].has_unknown_part = true;
      add_problem(machine, fmt::format("the drives of VMD controller {} are not visible", to_string(address)),
                  "their bytes are exported by stack and part");
    } else if (!is_chipset_bridge(function)) {
      machine.ports.push_back(
          {.id = to_string(address), .kind = PortKind::kRootBus, .address = address, .endpoints = {address}});
    }
  }
}

// Lower is better.
int trust_in(const Port& port) {
  if (port.mapping == Mapping::kConfig) return 0;
  if (port.probe_agrees() == true) return 1;
  return port.traffic_agrees() == true ? 2 : 3;
}

// Gives each populated root port its part. Returns whether any is left whose stack is unknown.
bool assign_parts(Machine& machine, ContentsByStack& by_stack) {
  std::vector<std::size_t> populated;
  for (std::size_t index = 0; index < machine.ports.size(); ++index) {
    if (machine.ports[index].is_populated_root_port()) populated.push_back(index);
  }
  // Where two ports claim one part, the better evidence gets it.
  std::ranges::stable_sort(populated, {}, [&](std::size_t index) { return trust_in(machine.ports[index]); });
  bool some_stack_unknown = false;
  std::map<StackId, std::vector<std::string>> partless;
  for (const std::size_t index : populated) {
    Port& port = machine.ports[index];
    if (!port.stack) {
      some_stack_unknown = true;
    } else if (!port.part || !by_stack[*port.stack].root_ports.emplace(*port.part, index).second) {
      port.part.reset();
      port.mapping = Mapping::kUnknown;
      by_stack[*port.stack].has_unknown_part = true;
      partless[*port.stack].push_back(port.id);
    }
  }
  for (const auto& [stack, ports] : partless) {
    add_problem(machine, fmt::format("it is not known which part of {} counts {}", to_string(stack), join(ports, ", ")),
                kUnknownRemedy);
  }
  return some_stack_unknown;
}

std::size_t add_pseudo_port(Machine& machine, Port port, const StackId& stack, std::optional<int> part) {
  port.id = name_of_place(stack, part);
  port.stack = stack;
  port.part = part;
  machine.ports.push_back(std::move(port));
  return machine.ports.size() - 1;
}

std::vector<std::size_t> choose_counted_ports(Machine& machine, const StackId& stack, StackContents contents,
                                              bool sharing) {
  const Generation& generation = *uncore_of(machine).generation;
  const bool has_integrated = contents.has_chipset || contents.has_accelerator;
  contents.integrated.kind = contents.has_chipset ? PortKind::kChipset : PortKind::kAccelerator;
  contents.integrated.mapping = contents.bus_mapping.value_or(Mapping::kUnknown);
  Port unattributed;
  unattributed.kind = PortKind::kUnattributed;

  auto& port_of_part = contents.root_ports;
  if (port_of_part.empty() && !contents.has_unknown_part) {
    // As a whole, the chipset and accelerators need no turns and no trust in their part numbers.
    unattributed.believed_empty = true;
    return {add_pseudo_port(machine, has_integrated ? contents.integrated : unattributed, stack, std::nullopt)};
  }
  const bool single = port_of_part.size() == 1 && !has_integrated && !contents.has_unknown_part;
  if (single) return {port_of_part.begin()->second};
  if (!sharing) {
    unattributed.mapping = contents.bus_mapping.value_or(Mapping::kUnknown);  // it is known whose sum this is
    return {add_pseudo_port(machine, unattributed, stack, std::nullopt)};
  }

  const auto chipset_part = generation.chipset_part;
  const bool chipset_has_own_part = contents.has_chipset && chipset_part && !port_of_part.contains(*chipset_part);
  if (chipset_has_own_part)
    port_of_part[*chipset_part] = add_pseudo_port(machine, contents.integrated, stack, chipset_part);
  unattributed.believed_empty =
      !contents.has_unknown_part && !contents.has_accelerator && (!contents.has_chipset || chipset_has_own_part);
  std::vector<std::size_t> counted;
  for (int part = 0; part < generation.parts; ++part) {
    if (port_of_part.contains(part)) {
      counted.push_back(port_of_part[part]);
    } else {
      counted.push_back(add_pseudo_port(machine, unattributed, stack, part));
    }
  }
  return counted;
}

// Only the devices' own counters can still move a port that the probe has not placed.
bool traffic_may_move_a_port(const Machine& machine) {
  const auto has_own_counters = [&](pci::Address endpoint) {
    const pci::DeviceClass device_class = classify(machine.tree.at(endpoint));
    return device_class == pci::DeviceClass::kStorage || device_class == pci::DeviceClass::kNetwork;
  };
  return std::ranges::any_of(machine.ports, [&](const Port& port) {
    return port.kind == PortKind::kRootPort && !port.measured && port.mapping != Mapping::kConfig &&
           std::ranges::any_of(port.endpoints, has_own_counters);
  });
}

void note_unknown_stacks(Machine& machine, const MappingEvidence& evidence, const StackMap& stacks) {
  std::string why = evidence.published.why_unknown;
  if (why.empty()) {
    const bool refuted = stacks.probe_refutes_published() || stacks.traffic_refutes_published();
    why = refuted ? "the published stack numbers proved wrong" : "no stack claims their root bus";
  }
  add_problem(machine,
              fmt::format("some root ports cannot be tied to a stack: {}, and {}", why, evidence.probe.why_incomplete),
              kUnknownRemedy);
}

}  // namespace

void place_ports(Machine& machine, const MappingEvidence& evidence, const topology::Settings& settings,
                 const std::set<StackId>& unshareable) {
  const StackMap stacks(machine.tree, evidence, settings);
  machine.probe_refutes_published = stacks.probe_refutes_published();
  ContentsByStack by_stack;
  for (const auto& entry : stacks.root_buses()) by_stack[entry.second.stack].bus_mapping = entry.second.mapping;
  find_root_ports_and_integrated(machine, stacks, by_stack);
  const bool some_stack_unknown = assign_parts(machine, by_stack) || stacks.root_buses().empty();
  if (some_stack_unknown && !uncore_of(machine).iio.empty()) note_unknown_stacks(machine, evidence, stacks);
  const bool ports_may_move = traffic_may_move_a_port(machine);

  for (Stack& stack : machine.stacks) {
    const StackId& id = stack.id;
    StackContents& contents = by_stack[id];
    // While the traffic is finding the buses one by one, a stack that is counted as a whole shows it best.
    if (some_stack_unknown && !contents.bus_mapping && !stacks.traffic_refutes_published())
      contents.has_unknown_part = true;
    if (settings.watch_every_part) contents = {.has_unknown_part = true};
    const bool sharing = settings.sharing && !unshareable.contains(id);
    stack.ports = choose_counted_ports(machine, id, contents, sharing);
    // Slots can be filled later, but a stack that is absent or holds accelerators has no lanes.
    stack.may_share =
        sharing && (stack.ports.size() > 1 || ports_may_move || (contents.bus_mapping && !contents.has_accelerator));
    Port& first = machine.ports[stack.ports.front()];
    first.has_stack_to_itself = stack.ports.size() == 1;
    if (settings.sharing && !sharing && first.kind == PortKind::kUnattributed && !first.believed_empty) {
      add_problem(
          machine,
          fmt::format("{} now has several ports, which need new events, and is counted as a whole", to_string(id)),
          "restart needed");
    }
  }
}

}  // namespace pciemon::iio
