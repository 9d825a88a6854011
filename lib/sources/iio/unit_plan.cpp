#include "iio/unit_plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "host/text.h"
#include "iio/encoding.h"

namespace pciemon::iio {
namespace {

PlannedEvent bytes_of(Flow flow, PartMask parts) { return {Measure::kBytes, {flow}, parts}; }

PlannedEvent read_requests_of(PartMask parts) { return {Measure::kRequests, {kDmaRead}, parts}; }

PlannedEvent guard(Measure measure, std::vector<Flow> flows, PartMask parts) {
  return {measure, std::move(flows), parts, true};
}

PlannedGroup group_of(Purpose purpose, std::vector<PlannedEvent> events) {
  PartMask parts = 0;
  for (const PlannedEvent& event : events) parts |= event.parts;
  return {purpose, parts, std::move(events)};
}

PlannedGroup host_flows(PartMask parts) {
  return group_of(Purpose::kDmaAndMmio, {bytes_of(kDmaRead, parts), bytes_of(kDmaWrite, parts),
                                         bytes_of(kMmioRead, parts), bytes_of(kMmioWrite, parts)});
}

PlannedGroup peer_flows(PartMask parts) {
  return group_of(Purpose::kPeerFlows, {bytes_of(kPeerRead, parts), bytes_of(kPeerWrite, parts),
                                        bytes_of(kReadByPeer, parts), bytes_of(kWrittenByPeer, parts)});
}

PlannedGroup lone_port_base(PartMask all) {
  return group_of(Purpose::kLonePortBase,
                  {bytes_of(kDmaRead, all), bytes_of(kDmaWrite, all), bytes_of(kMmioWrite, all)});
}

bool fits_beside_base(const Generation& generation, unsigned code) {
  std::vector<unsigned> codes{code};
  for (const PlannedEvent& event : lone_port_base(1).events) codes.push_back(code_of(generation, event));
  return fit_together(generation, codes);
}

void add_lone_port_groups(const Generation& generation, UnitPlan& plan) {
  plan.groups.push_back(lone_port_base(plan.all_parts));
  plan.groups.push_back(group_of(Purpose::kMmioReads, {bytes_of(kMmioRead, plan.all_parts)}));
  for (const PlannedEvent& event : {guard(Measure::kBytes, {kReadByPeer, kWrittenByPeer}, plan.all_parts),
                                    guard(Measure::kRequests, {kPeerRead, kPeerWrite}, plan.all_parts)}) {
    if (fits_beside_base(generation, code_of(generation, event)))
      plan.groups.push_back(group_of(Purpose::kPeerGuard, {event}));
  }
}

enum class PartUse { kPopulated, kEmptySlot, kNoSlot };

std::vector<PartUse> use_of_parts(const Machine& machine, const Stack& stack, int parts) {
  std::vector<PartUse> uses(static_cast<std::size_t>(parts), PartUse::kNoSlot);
  for (const Port& port : machine.ports) {
    if (port.stack != stack.id || !port.part || port.believed_empty) continue;
    PartUse& use = uses.at(static_cast<std::size_t>(*port.part));
    use = std::min(use, port.is_empty_slot() ? PartUse::kEmptySlot : PartUse::kPopulated);
  }
  return uses;
}

// One group watches four parts, so the populated ones go together, then the slots that may be filled later.
void add_read_proxy_groups(const std::vector<PartUse>& uses, UnitPlan& plan) {
  std::vector<int> order(uses.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int part) { return uses.at(static_cast<std::size_t>(part)); });
  for (std::size_t first = 0; first < order.size(); first += 2) {
    const std::size_t other_pair = first ^ 2U;
    const PartMask a = mask_of(order[first]);
    const PartMask b = mask_of(order[first + 1]);
    plan.groups.push_back(group_of(Purpose::kReadWatch, {bytes_of(kDmaRead, a), bytes_of(kDmaRead, b),
                                                         read_requests_of(mask_of(order[other_pair])),
                                                         read_requests_of(mask_of(order[other_pair + 1]))}));
    plan.groups.push_back(group_of(Purpose::kReadCalibration, {bytes_of(kDmaRead, a), bytes_of(kDmaRead, b),
                                                               read_requests_of(a), read_requests_of(b)}));
  }
}

// Against peer traffic on any part, and against any traffic on the `silent` ones.
PlannedGroup guard_group(Purpose purpose, PartMask silent, PartMask all) {
  std::vector events{guard(Measure::kBytes, {kPeerRead, kPeerWrite}, all),
                     guard(Measure::kBytes, {kReadByPeer, kWrittenByPeer}, all)};
  if (silent != 0) {
    events.push_back(guard(Measure::kBytes, {kDmaRead, kDmaWrite}, silent));
    events.push_back(guard(Measure::kBytes, {kMmioRead, kMmioWrite}, silent));
  }
  return group_of(purpose, events);
}

PartMask unpopulated(const std::vector<PartUse>& uses) {
  PartMask parts = 0;
  for (std::size_t part = 0; part < uses.size(); ++part) {
    if (uses[part] != PartUse::kPopulated) parts |= mask_of(static_cast<int>(part));
  }
  return parts;
}

std::string describe_parts(PartMask parts, PartMask all) {
  if (parts == all) return "all parts";
  std::vector<std::string> numbers;
  for (int part = 0; mask_of(part) <= parts; ++part) {
    if ((parts & mask_of(part)) != 0) numbers.push_back(std::to_string(part));
  }
  return "part " + join(numbers, "+");
}

std::string describe_group(const PlannedGroup& group, PartMask all) {
  if (group.is_iommu) return group.custom_name;
  if (group.purpose == Purpose::kCustom) return fmt::format("the configured event '{}'", group.custom_name);
  std::vector<std::string> events;
  for (const PlannedEvent& event : group.events) {
    std::vector<std::string> flows;
    for (const Flow flow : event.flows) flows.emplace_back(kFlowNames.at(flow));
    events.push_back(fmt::format("{}{} of {}", join(flows, "+"), event.measure == Measure::kRequests ? " requests" : "",
                                 describe_parts(event.parts, all)));
  }
  return join(events, ", ");
}

}  // namespace

UnitPlan plan_unit(const Machine& machine, const Stack& stack, const sampling::Settings& settings) {
  const Generation& generation = *uncore_of(machine).generation;
  const auto is_root_port = [&](std::size_t port) { return machine.ports[port].kind == PortKind::kRootPort; };
  const bool may_have_root_port = stack.may_share || std::ranges::any_of(stack.ports, is_root_port);
  UnitPlan plan{stack.id, all_parts(generation.parts), {}, {}};
  plan.groups.push_back(host_flows(plan.all_parts));
  if (settings.peer_to_peer || (machine.may_switch_counters && may_have_root_port)) {
    plan.groups.push_back(peer_flows(plan.all_parts));
    add_lone_port_groups(generation, plan);
  }
  if (!stack.may_share) return plan;

  for (int part = 0; part < generation.parts; ++part) {
    plan.groups.push_back(host_flows(mask_of(part)));
    plan.groups.push_back(peer_flows(mask_of(part)));
  }
  const std::vector<PartUse> uses = use_of_parts(machine, stack, generation.parts);
  plan.groups.push_back(guard_group(Purpose::kSharedGuard, unpopulated(uses), plan.all_parts));
  plan.groups.push_back(guard_group(Purpose::kRestGuard, plan.all_parts, plan.all_parts));
  if (!settings.write_assist) return plan;
  plan.free_running = free_running_events(generation);
  if (!generation.free_running.counts_reads) add_read_proxy_groups(uses, plan);
  return plan;
}

PlannedGroup plan_custom_event(const Generation& generation, std::string name, unsigned code) {
  return {.purpose = Purpose::kCustom,
          .custom_name = std::move(name),
          .fits_beside_base = fits_beside_base(generation, code)};
}

bool fit_together(const Generation& generation, std::span<const unsigned> codes) {
  std::array<unsigned, kCountersInAUnit> counters{};
  std::iota(counters.begin(), counters.end(), 0);
  if (codes.size() > counters.size()) return false;
  const auto can_use = [&](unsigned code, unsigned counter) {
    const auto constraint = generation.counters_of_event.find(code);
    return constraint == generation.counters_of_event.end() || (constraint->second >> counter & 1U) != 0;
  };
  do {
    if (std::equal(codes.begin(), codes.end(), counters.begin(), can_use)) return true;
  } while (std::ranges::next_permutation(counters).found);
  return false;
}

std::string plan_text(const CountingPlan& plan) {
  std::string text;
  for (const UnitPlan& unit : plan) {
    text += fmt::format("{}, with {} more groups in reserve\n", to_string(unit.stack),
                        std::ranges::count(unit.groups, GroupUse::kReserve, &PlannedGroup::use));
    for (const PlannedGroup& group : unit.groups) {
      if (group.use == GroupUse::kReserve) continue;
      text += fmt::format("  {:12} {}\n", group.use == GroupUse::kAlwaysOn ? "always on" : "multiplexed",
                          describe_group(group, unit.all_parts));
    }
  }
  return text;
}

}  // namespace pciemon::iio
