#include "topology/stack_map.h"

#include <fmt/format.h>

#include <algorithm>

#include "topology/ports.h"

namespace pciemon::topology {
namespace {

using Places = std::map<pci::Address, MeasuredPlace>;

// A load places a port as the probe does. Where the two differ on a root bus, the load is right.
Places with_proofs(const Machine& machine, Places places) {
  const auto bus_of = [&](pci::Address port) {
    const auto function = machine.tree.find(port);
    return function != machine.tree.end() ? pci::root_bus_of(function->second) : port.bus;
  };
  for (const auto& proof : machine.proofs.places) {
    std::erase_if(places, [&](const auto& probed) {
      return bus_of(probed.first) == bus_of(proof.first) && probed.second.stack != proof.second.stack;
    });
    places[proof.first] = proof.second;
  }
  return places;
}

std::map<pci::Bus, std::set<StackId>> measured_stacks(const pci::Tree& tree, const Places& places) {
  std::map<pci::Bus, std::set<StackId>> stacks;
  for (const auto& [address, place] : places) {
    const auto function = tree.find(address);
    if (function != tree.end()) stacks[root_bus_of(function->second)].insert(place.stack);
  }
  return stacks;
}

template <typename Key, typename Value>
std::optional<Value> value_in(const std::map<Key, Value>& map, const Key& key) {
  const auto found = map.find(key);
  return found != map.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace

bool StackMap::add_measured(pci::Bus bus, const std::set<StackId>& stacks) {
  const auto& published = evidence_.published.by_root_bus;
  if (stacks.size() == 1) {
    const auto known = value_in(published, bus);
    root_buses_[bus] =
        known && known->stack == *stacks.begin() ? *known : StackOfBus{*stacks.begin(), Mapping::kMeasured};
  }
  return std::ranges::any_of(published, [&](const auto& entry) {
    return entry.first == bus ? stacks != std::set{entry.second.stack} : stacks.contains(entry.second.stack);
  });
}

StackMap::StackMap(const Machine& machine, const MappingEvidence& evidence, const Settings& settings,
                   PartRule part_rule)
    : machine_(machine),
      evidence_(evidence),
      settings_(settings),
      part_rule_(std::move(part_rule)),
      measured_(with_proofs(machine, evidence.probe.places)) {
  const auto probed = measured_stacks(machine.tree, measured_);
  std::set<StackId> probed_stacks;
  for (const auto& [bus, stacks] : probed) {
    if (add_measured(bus, stacks)) probe_refutes_published_ = true;
    probed_stacks.insert(stacks.begin(), stacks.end());
  }
  for (const auto& [bus, stack] : machine.traffic_findings.stacks) {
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

const StackOfBus* StackMap::stack_of(pci::Bus bus, int reach) const {
  auto entry = root_buses_.upper_bound(bus);
  if (entry == root_buses_.begin()) return nullptr;
  --entry;
  return entry->first.domain == bus.domain && bus.number - entry->first.number <= reach ? &entry->second : nullptr;
}

bool StackMap::part_rule_holds(pci::Bus bus) const {
  const auto breaks_rule = [&](pci::Address port, std::optional<int> part) {
    const auto by_rule = port.bus == bus ? part_rule_(port) : std::nullopt;
    return by_rule && part && part != by_rule;
  };
  return std::ranges::none_of(measured_,
                              [&](const auto& probed) { return breaks_rule(probed.first, probed.second.part); }) &&
         std::ranges::none_of(machine_.traffic_findings.parts,
                              [&](const auto& seen) { return breaks_rule(seen.first, seen.second); });
}

void StackMap::place_by_measurement(const pci::Function& root_port, Port& port) const {
  const auto by_rule = root_port.vmd ? std::nullopt : part_rule_(root_port.address);
  if (part_rule_holds(root_port.address.bus)) port.part = by_rule;

  if (const auto stack = value_in(machine_.traffic_findings.stacks, root_bus_of(root_port)))
    port.seen_in_traffic = MeasuredPlace{*stack, value_in(machine_.traffic_findings.parts, root_port.address)};
  if (port.seen_in_traffic && port.seen_in_traffic->stack == port.stack && port.seen_in_traffic->part) {
    port.part = port.seen_in_traffic->part;
    if (port.mapping != Mapping::kConfig && port.part != by_rule) port.mapping = Mapping::kMeasured;
  }

  const auto measured = value_in(measured_, root_port.address);
  if (!measured) return;
  if (measured == value_in(evidence_.probe.places, root_port.address)) port.measured = measured;
  if (machine_.proofs.places.contains(root_port.address)) port.seen_under_load = measured;
  if (measured->part) port.part = measured->part;
  if (port.mapping != Mapping::kConfig && (port.stack != measured->stack || port.part != by_rule)) {
    port.stack = measured->stack;
    port.mapping = Mapping::kMeasured;
  }
}

Port StackMap::port_of(const pci::Function& root_port) const {
  Port port{.id = to_string(root_port.address), .address = root_port.address};
  attach(port, machine_.tree, root_port);
  if (const StackOfBus* home = stack_of(root_bus_of(root_port))) {
    port.stack = home->stack;
    port.mapping = home->mapping;
  }
  place_by_measurement(root_port, port);
  if (const auto own = value_in(settings_.ports, root_port.address)) {
    if (own->stack) port.stack = own->stack;
    if (own->part) port.part = own->part;
    if (own->stack || own->part) port.mapping = Mapping::kConfig;
  }
  if (!port.stack || !port.part || *port.part >= machine_.processor.parts_per_stack) {
    port.part.reset();
    port.mapping = Mapping::kUnknown;
  }
  return port;
}

Problem StackMap::why_some_stack_is_unknown() const {
  std::string why = evidence_.published.why_unknown;
  if (why.empty()) {
    const bool refuted = probe_refutes_published_ || traffic_refutes_published_;
    why = refuted ? "the published stack numbers proved wrong" : "no stack claims their root bus";
  }
  return {Problem::Kind::kMapping, "",
          fmt::format("some root ports cannot be tied to a stack: {}, and {}", why, evidence_.probe.why_incomplete),
          std::string(kRemedyForAnUnknownPlace)};
}

}  // namespace pciemon::topology
