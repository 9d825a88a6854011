#include "iio/schedule/cycle.h"

#include <algorithm>

#include "iio/schedule/tuning.h"

namespace pciemon::schedule {
namespace {

using Round = std::vector<GroupSet>;

GroupSet groups_for(const UnitPlan& plan, Purpose purpose) {
  GroupSet found;
  for (std::size_t index = 0; index < plan.groups.size(); ++index) {
    if (plan.groups[index].purpose == purpose && !plan.groups[index].is_paused) found.push_back(index);
  }
  return found;
}

// Empty if the plan has no such group.
GroupSet group_for(const UnitPlan& plan, Purpose purpose, PartMask parts) {
  GroupSet found = groups_for(plan, purpose);
  std::erase_if(found, [&](std::size_t index) { return plan.groups[index].parts != parts; });
  return found;
}

bool is_due(unsigned cycle, std::size_t offset, unsigned period) { return (cycle + offset) % period == 0; }

// A port that has its stack to itself keeps three counters for good, so its DMA is exact. Everything else shares the
// fourth, unless it needs one of those three.
Cycle plan_lone_port(const UnitPlan& plan, const PortDemand& port, unsigned number) {
  const GroupSet host = group_for(plan, Purpose::kDmaAndMmio, port.parts);
  const GroupSet peers = group_for(plan, Purpose::kPeerFlows, port.parts);
  const GroupSet base = groups_for(plan, Purpose::kLonePortBase);
  Cycle cycle{{}, {host}};
  if (port.peer_flows == Need::kTurns) cycle.round.push_back(peers);
  if (port.peer_flows == Need::kChecks && is_due(number, 0, kCyclesPerPortCheck)) cycle.checks.push_back(peers);
  if (port.peer_flows != Need::kTurns && port.can_have_peers && !base.empty()) {
    const GroupSet guards = groups_for(plan, Purpose::kPeerGuard);
    const std::size_t place = kCyclesPerLonePortGuard - 1 - number % kCyclesPerLonePortGuard;
    cycle.round = {
        {base.front(), place < guards.size() ? guards[place] : groups_for(plan, Purpose::kMmioReads).front()}};
  }
  for (const std::size_t custom : groups_for(plan, Purpose::kCustom)) {
    const bool beside_base = plan.groups[custom].fits_beside_base && !base.empty();
    cycle.round.push_back(beside_base ? GroupSet{base.front(), custom} : GroupSet{custom});
    if (beside_base && cycle.round.front() == host)
      cycle.round.front() = {base.front(), groups_for(plan, Purpose::kMmioReads).front()};
  }
  return cycle;
}

PartMask parts_counted_in_bytes(const PlannedGroup& group) {
  PartMask parts = 0;
  for (const PlannedEvent& event : group.events) parts |= event.measure == Measure::kBytes ? event.parts : 0;
  return parts;
}

// Two groups watch the same four parts, and differ in which two get the byte counters. A port whose proxy is distrusted
// gets them. Otherwise the groups alternate, so that a proxy that lies unnoticed spoils only half of the time.
GroupSet choose_read_watches(const UnitPlan& plan, PartMask watched, PartMask distrusted, unsigned number) {
  const GroupSet all = groups_for(plan, Purpose::kReadWatch);
  GroupSet chosen;
  for (std::size_t first = 0; first + 1 < all.size(); first += 2) {
    const PartMask these = plan.groups[all[first]].parts;
    const PartMask wanted = (distrusted & these) != 0 ? distrusted : watched;
    GroupSet useful{all[first], all[first + 1]};
    std::erase_if(useful,
                  [&](std::size_t index) { return (parts_counted_in_bytes(plan.groups[index]) & wanted) == 0; });
    if (useful.size() == 2 && (distrusted & these) == 0) useful = {useful[number % 2]};
    chosen.insert(chosen.end(), useful.begin(), useful.end());
  }
  return chosen;
}

// The watches get one turn for each port that they serve, spread between the other turns. A round is then as long as if
// every port took turns, and no port is counted less than it would be without proxies.
Round interleave(const GroupSet& watches, std::size_t ports_watched, const Round& others) {
  Round round;
  const std::size_t watch_turns =
      others.empty() || watches.empty() ? watches.size() : std::max(ports_watched, watches.size());
  const std::size_t sections = std::max<std::size_t>(others.size(), 1);
  for (std::size_t section = 0; section < sections; ++section) {
    for (std::size_t turn = section * watch_turns / sections; turn < (section + 1) * watch_turns / sections; ++turn)
      round.push_back({watches[turn % watches.size()]});
    if (section < others.size()) round.push_back(others[section]);
  }
  return round;
}

Cycle plan_shared_stack(const UnitPlan& plan, const Demand& demand, unsigned number) {
  Cycle cycle;
  Round turns;
  Round checked_ports;
  PartMask watched = 0;
  PartMask distrusted = 0;
  std::size_t periodic = 0;
  const auto provide = [&](Need need, const GroupSet& group) {
    if (need == Need::kTurns) turns.push_back(group);
    if (need == Need::kChecks && is_due(number, periodic++, kCyclesPerPortCheck)) cycle.checks.push_back(group);
  };
  for (const PortDemand& port : demand) {
    const GroupSet host = group_for(plan, Purpose::kDmaAndMmio, port.parts);
    provide(port.host_flows, host);
    provide(port.peer_flows, group_for(plan, Purpose::kPeerFlows, port.parts));
    if (!port.has_device || port.host_flows != Need::kChecks) continue;
    checked_ports.push_back(host);
    watched |= port.parts;
    if (port.read_proxy_distrusted) distrusted |= port.parts;
  }
  for (const std::size_t custom : groups_for(plan, Purpose::kCustom)) turns.push_back({custom});

  periodic = 0;
  if (is_due(number, periodic++, kCyclesPerGuard)) cycle.checks.push_back(groups_for(plan, Purpose::kSharedGuard));
  for (const std::size_t calibration : groups_for(plan, Purpose::kReadCalibration)) {
    const PartMask pair = plan.groups[calibration].parts;
    // A proxy that has only changed its scale earns its trust back sooner.
    const unsigned period = (pair & distrusted) != 0 ? 1 : kCyclesPerCalibration;
    if ((pair & watched) != 0 && is_due(number, periodic++, period)) cycle.checks.push_back({calibration});
  }

  cycle.round = interleave(choose_read_watches(plan, watched, distrusted, number), checked_ports.size(), turns);
  // Where free-running counters watch both directions, the byte counters have time to spare for each port in turn.
  if (cycle.round.empty())
    cycle.round = {checked_ports.empty() ? groups_for(plan, Purpose::kSharedGuard)
                                         : checked_ports[number % checked_ports.size()]};
  return cycle;
}

}  // namespace

Cycle plan_cycle(const UnitPlan& plan, const Demand& demand, unsigned number) {
  const bool is_lone = demand.size() == 1 && demand.front().parts == plan.all_parts;
  return is_lone ? plan_lone_port(plan, demand.front(), number) : plan_shared_stack(plan, demand, number);
}

UnitPlan with_uses(UnitPlan plan, const Demand& demand) {
  std::vector<GroupSet> slices;
  for (unsigned number = 0; number < kCyclesPerLonePortGuard * kCyclesPerCalibration; ++number) {
    const Cycle cycle = plan_cycle(plan, demand, number);
    slices.insert(slices.end(), cycle.checks.begin(), cycle.checks.end());
    slices.insert(slices.end(), cycle.round.begin(), cycle.round.end());
  }
  for (std::size_t index = 0; index < plan.groups.size(); ++index) {
    const auto runs =
        std::ranges::count_if(slices, [&](const GroupSet& slice) { return std::ranges::count(slice, index) > 0; });
    plan.groups[index].use = runs == 0                    ? GroupUse::kReserve
                             : runs == std::ssize(slices) ? GroupUse::kAlwaysOn
                                                          : GroupUse::kMultiplexed;
  }
  return plan;
}

}  // namespace pciemon::schedule
