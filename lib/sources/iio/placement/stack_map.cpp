#include "iio/placement/stack_map.h"

#include <algorithm>
#include <set>

#include "iio/placement/integrated.h"
#include "pci/power.h"

namespace pciemon::iio {
namespace {

std::map<pci::Bus, std::set<StackId>> measured_stacks(const pci::Tree& tree, const ProbeResult& probe) {
  std::map<pci::Bus, std::set<StackId>> stacks;
  for (const auto& [address, place] : probe.places) {
    const auto function = tree.find(address);
    if (function != tree.end()) stacks[root_bus_of(function->second)].insert(place.stack);
  }
  return stacks;
}

}  // namespace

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

bool StackMap::add_measured(pci::Bus bus, const std::set<StackId>& stacks) {
  const auto& published = evidence_.published.by_root_bus;
  if (stacks.size() == 1) {
    const auto known = published.find(bus);
    const bool as_published = known != published.end() && known->second.stack == *stacks.begin();
    root_buses_[bus] = {*stacks.begin(), as_published ? known->second.mapping : Mapping::kMeasured};
  }
  return std::ranges::any_of(published, [&](const auto& entry) {
    return entry.first == bus ? stacks != std::set{entry.second.stack} : stacks.contains(entry.second.stack);
  });
}

StackMap::StackMap(const pci::Tree& tree, const MappingEvidence& evidence, const topology::Settings& settings)
    : evidence_(evidence), settings_(settings) {
  const auto probed = measured_stacks(tree, evidence.probe);
  std::set<StackId> probed_stacks;
  for (const auto& [bus, stacks] : probed) {
    if (add_measured(bus, stacks)) probe_refutes_published_ = true;
    probed_stacks.insert(stacks.begin(), stacks.end());
  }
  for (const auto& [bus, stack] : evidence.traffic.stacks) {
    if (probed.contains(bus) || probed_stacks.contains(stack)) continue;
    if (add_measured(bus, {stack})) traffic_refutes_published_ = true;
  }
  if (!probe_refutes_published_ && !traffic_refutes_published_)
    root_buses_.insert(evidence.published.by_root_bus.begin(), evidence.published.by_root_bus.end());

  for (const auto& configured : settings.stacks) {
    std::erase_if(root_buses_, [&](const auto& known) { return known.second.stack == configured.second; });
  }
  for (const auto& [bus, stack] : settings.stacks) root_buses_[bus] = {stack, Mapping::kConfig};
}

// QAT and DLB have root buses of their own, one and three above that of their stack.
const StackOfBus* StackMap::stack_of(const pci::Function& function) const {
  const pci::Bus bus = root_bus_of(function);
  const int reach = is_accelerator(function) ? 3 : 0;
  auto entry = root_buses_.upper_bound(bus);
  if (entry == root_buses_.begin()) return nullptr;
  --entry;
  return entry->first.domain == bus.domain && bus.number - entry->first.number <= reach ? &entry->second : nullptr;
}

bool StackMap::part_rule_holds(pci::Bus bus, const Generation& generation) const {
  const auto breaks_rule = [&](pci::Address port, std::optional<int> part) {
    const auto by_rule = port.bus == bus ? part_of_root_port(port, generation) : std::nullopt;
    return by_rule && part && part != by_rule;
  };
  return std::ranges::none_of(evidence_.probe.places,
                              [&](const auto& probed) { return breaks_rule(probed.first, probed.second.part); }) &&
         std::ranges::none_of(evidence_.traffic.parts,
                              [&](const auto& seen) { return breaks_rule(seen.first, seen.second); });
}

std::optional<MeasuredPlace> StackMap::place_in_traffic(const pci::Function& root_port) const {
  const TrafficFindings& traffic = evidence_.traffic;
  const auto stack = traffic.stacks.find(root_bus_of(root_port));
  if (stack == traffic.stacks.end()) return std::nullopt;
  const auto part = traffic.parts.find(root_port.address);
  return MeasuredPlace{stack->second, part != traffic.parts.end() ? std::optional(part->second) : std::nullopt};
}

void StackMap::place(const pci::Function& root_port, const Generation& generation, Port& port) const {
  if (const StackOfBus* home = stack_of(root_port)) {
    port.stack = home->stack;
    port.mapping = home->mapping;
  }
  const auto by_rule = root_port.vmd ? std::nullopt : part_of_root_port(root_port.address, generation);
  if (part_rule_holds(root_port.address.bus, generation)) port.part = by_rule;

  port.seen_in_traffic = place_in_traffic(root_port);
  if (port.seen_in_traffic && port.seen_in_traffic->stack == port.stack && port.seen_in_traffic->part) {
    port.part = port.seen_in_traffic->part;
    if (port.mapping != Mapping::kConfig && port.part != by_rule) port.mapping = Mapping::kMeasured;
  }

  if (const auto probed = evidence_.probe.places.find(root_port.address); probed != evidence_.probe.places.end()) {
    const MeasuredPlace& measured = port.measured.emplace(probed->second);
    if (measured.part) port.part = measured.part;
    if (port.mapping != Mapping::kConfig && (port.stack != measured.stack || port.part != by_rule)) {
      port.stack = measured.stack;
      port.mapping = Mapping::kMeasured;
    }
  }

  if (const auto configured = settings_.ports.find(root_port.address); configured != settings_.ports.end()) {
    const topology::PortSettings& own = configured->second;
    if (own.stack) port.stack = own.stack;
    if (own.part) port.part = own.part;
    if (own.stack || own.part) port.mapping = Mapping::kConfig;
  }
  if (!port.stack || !port.part || *port.part >= generation.parts) {
    port.part.reset();
    port.mapping = Mapping::kUnknown;
  }
}

}  // namespace pciemon::iio
