#include "iio/schedule/cycle.h"

#include <algorithm>

#include "iio/schedule/tuning.h"

namespace pciemon::schedule {
namespace {

using Round = std::vector<GroupSet>;

using Groups = std::vector<std::size_t>;

Groups groups_for(const UnitPlan& plan, Purpose purpose) {
  Groups found;
  for (std::size_t index = 0; index < plan.groups.size(); ++index) {
    if (plan.groups[index].purpose == purpose && !plan.groups[index].is_paused) found.push_back(index);
  }
  return found;
}

// The first that selects these parts, or any. Empty if the plan has no such group.
GroupSet group_for(const UnitPlan& plan, Purpose purpose, std::optional<PartMask> parts = std::nullopt) {
  const auto found = std::ranges::find_if(plan.groups, [&](const PlannedGroup& group) {
    return group.purpose == purpose && group.parts == parts.value_or(group.parts);
  });
  return found != plan.groups.end() ? GroupSet(static_cast<std::size_t>(found - plan.groups.begin())) : GroupSet();
}

bool is_due(unsigned cycle, std::size_t offset, unsigned period) { return (cycle + offset) % period == 0; }

// A port that has its stack to itself keeps three counters for good, so its DMA is exact. Everything else shares the
// fourth, unless it needs one of those three.
Cycle plan_lone_port(const UnitPlan& plan, const PortDemand& port, unsigned number) {
  const GroupSet host = group_for(plan, Purpose::kDmaAndMmio, port.parts);
  const GroupSet peers = group_for(plan, Purpose::kPeerFlows, port.parts);
  const GroupSet base = group_for(plan, Purpose::kLonePortBase);
  const GroupSet base_and_mmio_reads(base.front(), group_for(plan, Purpose::kMmioReads).front());
  Cycle cycle{.round = {host}, .is_followed_by_checks = port.peer_flows == Need::kChecks};
  if (port.peer_flows == Need::kTurns) cycle.round.push_back(peers);
  if (port.peer_flows == Need::kChecks && is_due(number, 0, kCyclesPerPortCheck)) cycle.checks.push_back(peers);
  if (port.peer_flows != Need::kTurns && port.can_have_peers && !base.empty()) {
    const Groups guards = groups_for(plan, Purpose::kPeerGuard);
    const std::size_t place = kCyclesPerLonePortGuard - 1 - number % kCyclesPerLonePortGuard;
    cycle.round = {place < guards.size() ? GroupSet(base.front(), guards[place]) : base_and_mmio_reads};
  }
  for (const std::size_t custom : groups_for(plan, Purpose::kCustom)) {
    const bool beside_base = plan.groups[custom].fits_beside_base && !base.empty();
    cycle.round.push_back(beside_base ? GroupSet{base.front(), custom} : GroupSet{custom});
    if (beside_base && cycle.round.front() == host) cycle.round.front() = base_and_mmio_reads;
  }
  cycle.is_like_all_others = !port.can_have_peers && port.peer_flows == Need::kGuard;
  return cycle;
}

PartMask parts_counted_in_bytes(const PlannedGroup& group) {
  PartMask parts = 0;
  for (const PlannedEvent& event : group.events) parts |= event.measure == Measure::kBytes ? event.parts : 0;
  return parts;
}

// Two groups watch the same four parts, and differ in which two get the byte counters. A port whose proxy is distrusted
// gets them. Otherwise the groups alternate, so that a proxy that lies unnoticed spoils only half of the time.
Groups choose_read_watches(const UnitPlan& plan, PartMask watched, PartMask distrusted, unsigned number) {
  const Groups all = groups_for(plan, Purpose::kReadWatch);
  Groups chosen;
  for (std::size_t first = 0; first + 1 < all.size(); first += 2) {
    const PartMask these = plan.groups[all[first]].parts;
    const PartMask wanted = (distrusted & these) != 0 ? distrusted : watched;
    Groups useful{all[first], all[first + 1]};
    std::erase_if(useful,
                  [&](std::size_t index) { return (parts_counted_in_bytes(plan.groups[index]) & wanted) == 0; });
    if (useful.size() == 2 && (distrusted & these) == 0) useful = {useful[number % 2]};
    chosen.insert(chosen.end(), useful.begin(), useful.end());
  }
  return chosen;
}

// The watches get one turn for each port that they serve, spread between the other turns. A round is then as long as if
// every port took turns, and no port is counted less than it would be without proxies.
Round interleave(const Groups& watches, std::size_t ports_watched, const Round& others) {
  Round round;
  const std::size_t watch_turns =
      others.empty() || watches.empty() ? watches.size() : std::max(ports_watched, watches.size());
  const std::size_t sections = std::max<std::size_t>(others.size(), 1);
  for (std::size_t section = 0; section < sections; ++section) {
    for (std::size_t turn = section * watch_turns / sections; turn < (section + 1) * watch_turns / sections; ++turn)
      round.emplace_back(watches[turn % watches.size()]);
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
  PartMask overdue = 0;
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
    if (port.read_comparison_overdue) overdue |= port.parts;
  }
  for (const std::size_t custom : groups_for(plan, Purpose::kCustom)) turns.emplace_back(custom);

  periodic = 0;
  if (is_due(number, periodic++, kCyclesPerGuard)) cycle.checks.push_back(group_for(plan, Purpose::kSharedGuard));
  for (const std::size_t calibration : groups_for(plan, Purpose::kReadCalibration)) {
    const PartMask pair = plan.groups[calibration].parts;
    // A proxy that has only changed its scale earns its trust back sooner, and one that lies is caught in time.
    const unsigned period = (pair & (distrusted | overdue)) != 0 ? 1 : kCyclesPerCalibration;
    if ((pair & watched) != 0 && is_due(number, periodic++, period)) cycle.checks.emplace_back(calibration);
  }

  cycle.round = interleave(choose_read_watches(plan, watched, distrusted, number), checked_ports.size(), turns);
  // Where free-running counters watch both directions, the byte counters have time to spare for each port in turn.
  if (cycle.round.empty())
    cycle.round = {checked_ports.empty() ? group_for(plan, Purpose::kSharedGuard)
                                         : checked_ports[number % checked_ports.size()]};
  if (turns.empty() && std::ranges::all_of(demand, &PortDemand::rests)) {
    const bool is_guarded = is_due(number, 0, kCyclesPerPortCheck);
    cycle.checks.assign(is_guarded ? 1 : 0, group_for(plan, Purpose::kRestGuard));
    cycle.checks_on_waking = checked_ports;
    cycle.is_followed_by_checks = is_due(number + 1, 0, kCyclesPerPortCheck);
  }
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
    const auto runs = std::ranges::count_if(slices, [&](const GroupSet& slice) { return slice.contains(index); });
    plan.groups[index].use = runs == 0                    ? GroupUse::kReserve
                             : runs == std::ssize(slices) ? GroupUse::kAlwaysOn
                                                          : GroupUse::kMultiplexed;
  }
  return plan;
}

}  // namespace pciemon::schedule
