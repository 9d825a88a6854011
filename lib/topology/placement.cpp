#include "topology/placement.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "topology/integrated.h"

namespace pciemon::topology {
namespace {

constexpr std::string_view kUnknownRemedy =
    "until the 'stacks' or 'ports' settings supply the mapping, those bytes are exported by stack and part";

void add_problem(Survey& machine, std::string cause, std::string_view remedy) {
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

Port make_root_port(const Survey& machine, const pci::Function& function, const StackMap& stacks) {
  Port port;
  port.id = to_string(function.address);
  port.address = function.address;
  attach(port, machine.tree, function);
  stacks.place(function, *machine.uncore.generation, port);
  return port;
}

// The devices of a chipset or accelerator whose stack is unknown are still listed, in a port without traffic.
Port& unplaced_port(Survey& machine, pci::Bus bus, PortKind kind) {
  const std::string id = fmt::format("{}/{}", to_string(bus), to_string(kind));
  const auto known = std::ranges::find(machine.ports, id, &Port::id);
  return known != machine.ports.end() ? *known : machine.ports.emplace_back(Port{.id = id, .kind = kind});
}

void find_root_ports_and_integrated(Survey& machine, const StackMap& stacks, ContentsByStack& by_stack) {
  std::set<pci::Address> vmd_with_visible_ports;
  for (const auto& entry : machine.tree) {
    if (entry.second.vmd) vmd_with_visible_ports.insert(*entry.second.vmd);
  }
  // Without counters the host may be no Xeon, and its root ports are all that can be recognised.
  const bool has_counters = !machine.uncore.iio.empty();
  for (const auto& [address, function] : machine.tree) {
    if (function.parent) continue;
    const iio::StackOfBus* home = stacks.stack_of(function);
    const auto integrated_port = [&, bus = address.bus](PortKind kind) -> Port& {
      return home != nullptr ? by_stack[home->stack].integrated : unplaced_port(machine, bus, kind);
    };
    const pci::Function* chipset = has_counters ? find_chipset(machine.tree, address.bus) : nullptr;
    if (chipset != nullptr && home != nullptr) by_stack[home->stack].has_chipset = true;
    if (chipset != nullptr && belongs_to_chipset(function, *chipset, *machine.uncore.generation)) {
      attach(integrated_port(PortKind::kChipset), machine.tree, function);
    } else if (function.is_bridge()) {
      machine.ports.push_back(make_root_port(machine, function, stacks));
    } else if (has_counters && is_accelerator(function)) {
      if (home != nullptr) by_stack[home->stack].has_accelerator = true;
      // The functions of a DMA engine are its channels, not devices of their own.
      if (address.function == 0) attach(integrated_port(PortKind::kAccelerator), machine.tree, function);
    } else if (home != nullptr && is_vmd_controller(function) && !vmd_with_visible_ports.contains(address)) {
      by_stack[home->stack].has_unknown_part = true;
      add_problem(machine, fmt::format("the drives of VMD controller {} are not visible", to_string(address)),
                  "their bytes are exported by stack and part");
    }
  }
}

// Lower is better.
int trust_in(const Port& port) {
  if (port.mapping == Mapping::kConfig) return 0;
  return port.confirmation() == Confirmation::kByProbe ? 1 : 2;
}

// Gives each populated root port its part. Returns whether any is left whose stack is unknown.
bool assign_parts(Survey& machine, ContentsByStack& by_stack) {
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

std::size_t add_pseudo_port(Survey& machine, Port port, const StackId& stack, std::optional<int> part) {
  port.id = to_string(stack) + (part ? fmt::format("/part{}", *part) : "/all");
  port.stack = stack;
  port.part = part;
  machine.ports.push_back(std::move(port));
  return machine.ports.size() - 1;
}

std::vector<std::size_t> choose_counted_ports(Survey& machine, const StackId& stack, StackContents contents,
                                              bool sharing) {
  const iio::Generation& generation = *machine.uncore.generation;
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
  if (!sharing) return {add_pseudo_port(machine, unattributed, stack, std::nullopt)};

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

void note_contradictions(Survey& machine) {
  for (const Port& port : machine.ports) {
    if (port.confirmation() != Confirmation::kContradicted) continue;
    machine.mapping_problems.push_back(
        {Problem::Kind::kContradiction, port.id,
         fmt::format("the configuration puts this port on {}, but the probe measured it on {}, so its figures are "
                     "probably wrong",
                     to_string(port.stack.value(), port.part), to_string(port.measured->stack, port.measured->part)),
         "the configuration is obeyed until you remove that entry from 'stacks' or 'ports'"});
  }
}

void note_settings_without_effect(Survey& machine, const Settings& settings) {
  const auto note_stack = [&](const StackId& stack) {
    if (machine.uncore.iio.empty() || std::ranges::count(machine.stacks, stack, &Stack::id) > 0) return;
    add_problem(machine, fmt::format("the configuration names {}, which is absent or offline", to_string(stack)), "");
  };
  for (const auto& entry : settings.stacks) note_stack(entry.second);
  for (const auto& [address, port] : settings.ports) {
    if (port.stack) note_stack(*port.stack);
    if (std::ranges::count(machine.ports, address, &Port::address) > 0) continue;
    const auto owner = std::ranges::find_if(machine.ports, [wanted = address](const Port& candidate) {
      return std::ranges::count(candidate.endpoints, wanted) > 0;
    });
    add_problem(machine, fmt::format("the configuration names {}, which is not a CPU root port", to_string(address)),
                owner != machine.ports.end() ? "name its root port instead: that device is behind " + owner->id : "");
  }
}

}  // namespace

void place_ports(Survey& machine, const MappingEvidence& evidence, const Settings& settings,
                 const std::set<StackId>& unshareable) {
  const StackMap stacks(machine.tree, evidence, settings);
  machine.may_switch_counters = settings.sharing;
  machine.probe = evidence.probe;
  machine.probe_refutes_published = stacks.refutes_published();
  ContentsByStack by_stack;
  for (const auto& entry : stacks.root_buses()) by_stack[entry.second.stack].bus_mapping = entry.second.mapping;
  find_root_ports_and_integrated(machine, stacks, by_stack);
  const bool some_stack_unknown = assign_parts(machine, by_stack) || stacks.root_buses().empty();
  if (some_stack_unknown && !machine.uncore.iio.empty()) {
    std::string why = evidence.published.why_unknown;
    if (why.empty())
      why = stacks.refutes_published() ? "the published stack numbers proved wrong" : "no stack claims their root bus";
    add_problem(
        machine,
        fmt::format("some root ports cannot be tied to a stack: {}, and {}", why, evidence.probe.why_incomplete),
        kUnknownRemedy);
  }

  for (const auto& [id, cpu] : machine.uncore.stacks()) {
    StackContents& contents = by_stack[id];
    if (some_stack_unknown && !contents.bus_mapping) contents.has_unknown_part = true;
    if (settings.watch_every_part) contents = {.has_unknown_part = true};
    const bool sharing = settings.sharing && !unshareable.contains(id);
    Stack stack{id, cpu, false, choose_counted_ports(machine, id, contents, sharing)};
    // Slots can be filled later, but a stack that is absent or holds accelerators has no lanes.
    stack.may_share = sharing && (stack.ports.size() > 1 || (contents.bus_mapping && !contents.has_accelerator));
    const Port& first = machine.ports[stack.ports.front()];
    if (settings.sharing && !sharing && first.kind == PortKind::kUnattributed && !first.believed_empty) {
      add_problem(
          machine,
          fmt::format("{} now has several ports, which need new events, and is counted as a whole", to_string(id)),
          "restart needed");
    }
    machine.stacks.push_back(std::move(stack));
  }
  note_contradictions(machine);
  note_settings_without_effect(machine, settings);
}

}  // namespace pciemon::topology
