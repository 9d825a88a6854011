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

std::optional<MeasuredPlace> place_in(const Places& places, pci::Address port) {
  const auto found = places.find(port);
  return found != places.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace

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

std::optional<MeasuredPlace> StackMap::place_in_traffic(const pci::Function& root_port) const {
  const TrafficFindings& traffic = machine_.traffic_findings;
  const auto stack = traffic.stacks.find(root_bus_of(root_port));
  if (stack == traffic.stacks.end()) return std::nullopt;
  const auto part = traffic.parts.find(root_port.address);
  return MeasuredPlace{stack->second, part != traffic.parts.end() ? std::optional(part->second) : std::nullopt};
}

void StackMap::place_by_measurement(const pci::Function& root_port, Port& port) const {
  const auto by_rule = root_port.vmd ? std::nullopt : part_rule_(root_port.address);
  if (part_rule_holds(root_port.address.bus)) port.part = by_rule;

  port.seen_in_traffic = place_in_traffic(root_port);
  if (port.seen_in_traffic && port.seen_in_traffic->stack == port.stack && port.seen_in_traffic->part) {
    port.part = port.seen_in_traffic->part;
    if (port.mapping != Mapping::kConfig && port.part != by_rule) port.mapping = Mapping::kMeasured;
  }

  const auto measured = place_in(measured_, root_port.address);
  if (!measured) return;
  if (measured == place_in(evidence_.probe.places, root_port.address)) port.measured = measured;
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
  if (const auto configured = settings_.ports.find(root_port.address); configured != settings_.ports.end()) {
    const PortSettings& own = configured->second;
    if (own.stack) port.stack = own.stack;
    if (own.part) port.part = own.part;
    if (own.stack || own.part) port.mapping = Mapping::kConfig;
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
