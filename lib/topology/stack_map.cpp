#include "topology/stack_map.h"

#include <algorithm>
#include <set>

#include "pci/power.h"
#include "topology/integrated.h"

namespace pciemon::topology {
namespace {

pci::Bus root_bus_of(const pci::Function& function) { return function.vmd.value_or(function.address).bus; }

std::map<pci::Bus, std::set<StackId>> measured_stacks(const pci::Tree& tree, const ProbeResult& probe) {
  std::map<pci::Bus, std::set<StackId>> stacks;
  for (const auto& [address, place] : probe.places) {
    const auto function = tree.find(address);
    if (function != tree.end()) stacks[root_bus_of(function->second)].insert(place.stack);
  }
  return stacks;
}

}  // namespace

std::vector<iio::ProbeTarget> choose_probe_targets(const FileTree& sysfs, const Survey& machine) {
  std::vector<iio::ProbeTarget> targets;
  std::set<pci::Bus> buses_with_an_engine;
  for (const auto& [address, function] : machine.tree) {
    if (function.parent) continue;
    const pci::Function* chipset = find_chipset(machine.tree, address.bus);
    const bool is_cpu_root_port =
        function.is_bridge() &&
        (chipset == nullptr || !belongs_to_chipset(function, *chipset, *machine.uncore.generation));
    // Integrated devices share parts, and the probe needs each part to count one target.
    const bool stands_for_integrated = chipset != nullptr
                                           ? &function == chipset
                                           : is_dma_engine(function) && buses_with_an_engine.insert(address.bus).second;
    if ((is_cpu_root_port || stands_for_integrated) && !pci::config_read_would_wake(sysfs, function))
      targets.push_back({address, root_bus_of(function)});
  }
  return targets;
}

StackMap::StackMap(const pci::Tree& tree, const MappingEvidence& evidence, const Settings& settings)
    : evidence_(evidence), settings_(settings) {
  const auto& published = evidence.published.by_root_bus;
  for (const auto& [bus, stacks] : measured_stacks(tree, evidence.probe)) {
    for (const auto& [published_bus, entry] : published) {
      const bool agrees = published_bus == bus ? stacks == std::set{entry.stack} : !stacks.contains(entry.stack);
      refutes_published_ = refutes_published_ || !agrees;
    }
    if (stacks.size() > 1) continue;
    const auto known = published.find(bus);
    const bool as_published = known != published.end() && known->second.stack == *stacks.begin();
    root_buses_[bus] = {*stacks.begin(), as_published ? known->second.mapping : Mapping::kMeasured};
  }
  if (!refutes_published_) root_buses_.insert(published.begin(), published.end());

  for (const auto& configured : settings.stacks) {
    std::erase_if(root_buses_, [&](const auto& known) { return known.second.stack == configured.second; });
  }
  for (const auto& [bus, stack] : settings.stacks) root_buses_[bus] = {stack, Mapping::kConfig};
}

// QAT and DLB have root buses of their own, one and three above that of their stack.
const iio::StackOfBus* StackMap::stack_of(const pci::Function& function) const {
  const pci::Bus bus = root_bus_of(function);
  const int reach = is_accelerator(function) ? 3 : 0;
  auto entry = root_buses_.upper_bound(bus);
  if (entry == root_buses_.begin()) return nullptr;
  --entry;
  return entry->first.domain == bus.domain && bus.number - entry->first.number <= reach ? &entry->second : nullptr;
}

bool StackMap::part_rule_holds(pci::Bus bus, const iio::Generation& generation) const {
  return std::ranges::none_of(evidence_.probe.places, [&](const auto& probed) {
    const auto by_rule = probed.first.bus == bus ? part_of_root_port(probed.first, generation) : std::nullopt;
    return by_rule && probed.second.part && probed.second.part != by_rule;
  });
}

void StackMap::place(const pci::Function& root_port, const iio::Generation& generation, Port& port) const {
  if (const iio::StackOfBus* home = stack_of(root_port)) {
    port.stack = home->stack;
    port.mapping = home->mapping;
  }
  const auto by_rule = root_port.vmd ? std::nullopt : part_of_root_port(root_port.address, generation);
  if (part_rule_holds(root_port.address.bus, generation)) port.part = by_rule;

  if (const auto probed = evidence_.probe.places.find(root_port.address); probed != evidence_.probe.places.end()) {
    const MeasuredPlace& measured = port.measured.emplace(probed->second);
    if (measured.part) port.part = measured.part;
    if (port.mapping != Mapping::kConfig && (port.stack != measured.stack || port.part != by_rule)) {
      port.stack = measured.stack;
      port.mapping = Mapping::kMeasured;
    }
  }

  if (const auto configured = settings_.ports.find(root_port.address); configured != settings_.ports.end()) {
    const PortSettings& own = configured->second;
    if (own.stack) port.stack = own.stack;
    if (own.part) port.part = own.part;
    if (own.stack || own.part) port.mapping = Mapping::kConfig;
  }
  if (!port.stack || !port.part || *port.part >= generation.parts) {
    port.part.reset();
    port.mapping = Mapping::kUnknown;
  }
}

}  // namespace pciemon::topology
