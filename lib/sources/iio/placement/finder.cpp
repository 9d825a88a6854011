#include "iio/placement/finder.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "host/log.h"
#include "iio/placement/integrated.h"
#include "iio/probe.h"
#include "iio/stack_buses.h"
#include "iio/uncore.h"
#include "pci/power.h"
#include "topology/ports.h"
#include "topology/stack_map.h"

namespace pciemon::iio {
namespace {

using topology::add_port_of_a_place;
using topology::attach;
using topology::StackMap;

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

// QAT and DLB have root buses of their own, one and three above that of their stack.
const topology::StackOfBus* home_of(const pci::Function& function, const StackMap& stacks) {
  return stacks.stack_of(root_bus_of(function), is_accelerator(function) ? 3 : 0);
}

std::set<pci::Address> find_vmd_with_visible_ports(const Machine& machine) {
  std::set<pci::Address> controllers;
  for (const auto& entry : machine.tree) {
    if (entry.second.vmd) controllers.insert(*entry.second.vmd);
  }
  return controllers;
}

void find_root_ports_and_integrated(Machine& machine, const StackMap& stacks, ContentsByStack& by_stack) {
  const std::set<pci::Address> vmd_with_visible_ports = find_vmd_with_visible_ports(machine);
  // Without counters the host may be no Xeon, and its root ports are all that can be recognised.
  const bool has_counters = !uncore_of(machine).iio.empty();
  for (const auto& [address, function] : machine.tree) {
    if (function.parent || is_plumbing(function) || vmd_with_visible_ports.contains(address)) continue;
    const topology::StackOfBus* home = machine.stacks.empty() ? nullptr : home_of(function, stacks);
    const auto integrated_port = [&, bus = address.bus](PortKind kind) -> Port& {
      return home != nullptr ? by_stack[home->stack].integrated : topology::port_without_a_channel(machine, bus, kind);
    };
    const pci::Function* chipset = has_counters ? find_chipset(machine.tree, address.bus) : nullptr;
    if (chipset != nullptr && home != nullptr) by_stack[home->stack].has_chipset = true;
    if (chipset != nullptr && belongs_to_chipset(function, *chipset, *uncore_of(machine).generation)) {
      attach(integrated_port(PortKind::kChipset), machine.tree, function);
    } else if (function.is_bridge()) {
      machine.ports.push_back(stacks.port_of(function));
    } else if (has_counters && is_accelerator(function)) {
      if (home != nullptr) by_stack[home->stack].has_accelerator = true;
      // The functions of a DMA engine are its channels, not devices of their own.
      if (address.function == 0) attach(integrated_port(PortKind::kAccelerator), machine.tree, function);
    } else if (home != nullptr && is_vmd_controller(function)) {
      by_stack[home->stack].has_unknown_part = true;
      add_problem(machine, fmt::format("the drives of VMD controller {} are not visible", to_string(address)),
                  "their bytes are exported by stack and part");
    } else if (!is_chipset_bridge(function)) {
      machine.ports.push_back(topology::port_on_the_root_bus(function));
    }
  }
}

// Ranks the evidence for a port's place. Lower is better.
int trust_in(const Port& port) {
  if (port.mapping == Mapping::kConfig) return 0;
  if (port.probe_agrees() == true || port.load_agrees() == true) return 1;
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
                topology::kRemedyForAnUnknownPlace);
  }
  return some_stack_unknown;
}

std::vector<std::size_t> choose_counted_ports(Machine& machine, const StackId& stack, StackContents contents,
                                              bool sharing) {
  const Generation& generation = *uncore_of(machine).generation;
  const bool has_integrated = contents.has_chipset || contents.has_accelerator;
  contents.integrated.kind = contents.has_chipset ? PortKind::kChipset : PortKind::kAccelerator;
  contents.integrated.mapping = contents.bus_mapping.value_or(Mapping::kUnknown);
  Port unattributed{.kind = PortKind::kUnattributed};

  auto& port_of_part = contents.root_ports;
  if (port_of_part.empty() && !contents.has_unknown_part) {
    // As a whole, the chipset and accelerators need no turns and no trust in their part numbers.
    unattributed.believed_empty = true;
    return {add_port_of_a_place(machine, has_integrated ? contents.integrated : unattributed, stack, std::nullopt)};
  }
  const bool single = port_of_part.size() == 1 && !has_integrated && !contents.has_unknown_part;
  if (single) return {port_of_part.begin()->second};
  if (!sharing) {
    unattributed.mapping = contents.bus_mapping.value_or(Mapping::kUnknown);  // it is known whose sum this is
    return {add_port_of_a_place(machine, unattributed, stack, std::nullopt)};
  }

  const auto chipset_part = generation.chipset_part;
  const bool chipset_has_own_part = contents.has_chipset && chipset_part && !port_of_part.contains(*chipset_part);
  if (chipset_has_own_part)
    port_of_part[*chipset_part] = add_port_of_a_place(machine, contents.integrated, stack, chipset_part);
  unattributed.believed_empty =
      !contents.has_unknown_part && !contents.has_accelerator && (!contents.has_chipset || chipset_has_own_part);
  std::vector<std::size_t> counted;
  for (int part = 0; part < generation.parts; ++part) {
    if (port_of_part.contains(part)) {
      counted.push_back(port_of_part[part]);
    } else {
      counted.push_back(add_port_of_a_place(machine, unattributed, stack, part));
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
    return port.kind == PortKind::kRootPort && !port.measured && !port.seen_under_load &&
           port.mapping != Mapping::kConfig && std::ranges::any_of(port.endpoints, has_own_counters);
  });
}

// The functions whose configuration space the probe reads: every CPU root port, also of an empty slot, and one
// function of the chipset or of an accelerator on each root bus. Those that a read would wake are left out.
std::vector<ProbeTarget> choose_probe_targets(const FileTree& sysfs, const Machine& machine) {
  std::vector<ProbeTarget> targets;
  std::set<pci::Bus> buses_with_an_engine;
  for (const auto& [address, function] : machine.tree) {
    if (function.parent || is_plumbing(function)) continue;
    const pci::Function* chipset = find_chipset(machine.tree, address.bus);
    const bool is_cpu_root_port =
        function.is_bridge() &&
        (chipset == nullptr || !belongs_to_chipset(function, *chipset, *uncore_of(machine).generation));
    // Integrated devices share parts, and the probe needs each part to count one target.
    const bool stands_for_integrated = chipset != nullptr
                                           ? &function == chipset
                                           : is_dma_engine(function) && buses_with_an_engine.insert(address.bus).second;
    if ((is_cpu_root_port || stands_for_integrated) && !pci::config_read_would_wake(sysfs, function))
      targets.push_back({address, root_bus_of(function)});
  }
  return targets;
}

class StackFinder final : public topology::PortFinder {
 public:
  StackFinder(const FileTree& sysfs, Prober prober) : sysfs_(sysfs), prober_(std::move(prober)) {}

  void find_counters(Machine& machine) override {
    uncore_ = discover_uncore(sysfs_, uncore_);
    machine.counter_units = uncore_;
    machine.processor = uncore_.processor();
    machine.why_no_counters = uncore_.absence;
    for (const auto& [id, cpu] : uncore_.stacks()) machine.stacks.push_back({.id = id, .cpu = cpu});
  }

  // Fills in the ports and mapping problems of a machine whose tree and stacks are known: which part of which stack
  // counts what. Nothing is guessed. Where a place is unknown, the parts that could be it become ports of their own.
  void place_ports(Machine& machine, const topology::Settings& settings) override {
    if (!evidence_ && !machine.why_no_counters)
      evidence_ = {read_stack_buses(sysfs_, uncore_, machine.tree), prober_(machine)};
    const auto evidence = evidence_.value_or(topology::MappingEvidence{});
    const StackMap stacks(machine, evidence, settings,
                          [&](pci::Address port) { return part_of_root_port(port, *uncore_.generation); });
    machine.probe_refutes_published = stacks.probe_refutes_published();
    ContentsByStack by_stack;
    for (const auto& entry : stacks.root_buses()) by_stack[entry.second.stack].bus_mapping = entry.second.mapping;
    find_root_ports_and_integrated(machine, stacks, by_stack);
    const bool some_stack_unknown = assign_parts(machine, by_stack) || stacks.root_buses().empty();
    if (some_stack_unknown && !machine.why_no_counters)
      machine.mapping_problems.push_back(stacks.why_some_stack_is_unknown());
    const bool ports_may_move = traffic_may_move_a_port(machine);

    for (Stack& stack : machine.stacks) {
      const StackId& id = stack.id;
      StackContents& contents = by_stack[id];
      // While the traffic is finding the buses one by one, a stack that is counted as a whole shows it best.
      if (some_stack_unknown && !contents.bus_mapping && !stacks.traffic_refutes_published())
        contents.has_unknown_part = true;

      const bool sharing = settings.sharing && !unshareable_.contains(id);
      stack.ports = choose_counted_ports(machine, id, contents, sharing);
      // Slots can be filled later, but a stack that is absent or holds accelerators has no lanes.
      stack.may_share =
          sharing && (stack.ports.size() > 1 || ports_may_move || (contents.bus_mapping && !contents.has_accelerator));
      if (!stack.may_share) unshareable_.insert(id);
      Port& first = machine.ports[stack.ports.front()];
      first.stack_is_undivided = stack.ports.size() == 1;
      for (const auto& entry : contents.root_ports)
        machine.ports[entry.second].stack_is_undivided = first.stack_is_undivided;
      if (settings.sharing && !sharing && first.kind == PortKind::kUnattributed && !first.believed_empty) {
        add_problem(
            machine,
            fmt::format("{} now has several ports, which need new events, and is counted as a whole", to_string(id)),
            "restart needed");
      }
    }
    machine.probe = evidence.probe;
  }

 private:
  const FileTree& sysfs_;
  Prober prober_;
  Uncore uncore_;
  std::optional<topology::MappingEvidence> evidence_;
  std::set<StackId> unshareable_;  // opened without the events for single parts, so each stays one port
};

}  // namespace

Prober live_prober(const FileTree& sysfs, perf::Perf& perf, std::uint64_t seed) {
  return [&sysfs, &perf, seed](const Machine& machine) {
    auto result = run_probe(sysfs, perf, uncore_of(machine), choose_probe_targets(sysfs, machine), seed);
    log::debug(fmt::format("the probe placed {} functions, with {} configuration reads and {} perf calls",
                           result.places.size(), result.reads, result.perf_calls));
    return result;
  };
}

std::unique_ptr<topology::PortFinder> make_port_finder(const FileTree& sysfs, Prober prober) {
  return std::make_unique<StackFinder>(sysfs, std::move(prober));
}

}  // namespace pciemon::iio
