#include "iio/counting/die_counters.h"

#include <fmt/format.h>

#include "host/error.h"
#include "host/log.h"
#include "iio/encoding.h"
#include "iio/unit_plan.h"

namespace pciemon::iio {
namespace {

constexpr std::size_t kIommuEvents = 2;

// Configured events on the stack's own unit are scheduled with its ports, or the kernel's fixed rotation would share
// it.
void open_configured_events(const DieOpener& opener, const Stack& stack, const perf::Pmu& pmu, UnitPlan& plan,
                            std::vector<UnitGroups::Group>& groups) {
  for (const sources::SocketFamily& family : opener.host_plan) {
    const auto group = std::ranges::find(family.groups, pmu.type, [](const auto& each) { return each.pmu.type; });
    if (group == family.groups.end()) continue;
    const sources::SocketEvent& event = group->events.front();
    try {
      groups.push_back(
          {{opener.perf.open(pmu, stack.cpu, {&event.event, 1}, perf::Priority::kShared), opener.statistics}});
    } catch (const Error& error) {
      log::warning(fmt::format("{} is not counted: {}", family.subject, error.what()));
      continue;
    }
    plan.groups.push_back(plan_custom_event(*uncore_of(opener.machine).generation, event.name, code_of(event.event)));
    groups.back().total = &opener.sockets.total_of(event, pmu, stack.id.die, family.when);
    groups.back().total->start(opener.clock.now());
  }
}

// The IOMMU is counted only on a stack where a lone port can keep its DMA counters while these events run.
void open_iommu_events(const DieOpener& opener, const Stack& stack, UnitPlan& plan,
                       std::vector<UnitGroups::Group>& groups) {
  if (!(opener.settings.iommu || opener.settings.details_on_request) ||
      std::ranges::count(plan.groups, Purpose::kLonePortBase, &PlannedGroup::purpose) == 0) {
    return;
  }
  const Generation& generation = *uncore_of(opener.machine).generation;
  const perf::Pmu& pmu = *find_unit(uncore_of(opener.machine).iio, stack.id.unit);
  try {
    for (const sources::SocketEvent& event : plan_iommu(generation, pmu)) {
      groups.push_back(
          {{opener.perf.open(pmu, stack.cpu, {&event.event, 1}, perf::Priority::kShared), opener.statistics}});
      PlannedGroup& planned = plan.groups.emplace_back(
          plan_custom_event(generation, std::string(kHostFigureNames.at(event.figure)), code_of(event.event)));
      planned.is_iommu = planned.is_paused = true;
      const auto when = opener.settings.iommu ? sources::Counted::kAlways : sources::Counted::kOnRequest;
      groups.back().total = &opener.sockets.total_of(event, pmu, stack.id.die, when);
    }
  } catch (const Error& error) {
    log::warning(fmt::format("the IOMMU of {} is not counted: {}", to_string(stack.id), error.what()));
  }
}

void open_unit(const DieOpener& opener, const Stack& stack, DieCounters& counters) {
  const Generation& generation = *uncore_of(opener.machine).generation;
  const perf::Pmu& pmu = *find_unit(uncore_of(opener.machine).iio, stack.id.unit);
  UnitPlan plan = plan_unit(opener.machine, stack, opener.settings);
  std::vector<UnitGroups::Group> groups;
  for (const PlannedGroup& group : plan.groups) {
    std::vector<perf::Event> events;
    for (const PlannedEvent& event : group.events) events.push_back(encode(generation, pmu, event));
    groups.push_back({{opener.perf.open(pmu, stack.cpu, events, perf::Priority::kShared), opener.statistics}});
  }
  open_configured_events(opener, stack, pmu, plan, groups);
  open_iommu_events(opener, stack, plan, groups);
  const UnitContext context{opener.clock, opener.ticks, counters.free_running, opener.statistics,
                            opener.settings.peer_to_peer};
  counters.units.try_emplace(stack.id.unit, std::move(plan), std::move(groups), context);
}

}  // namespace

std::size_t DieOpener::count_events(const Die& die) const {
  std::size_t events = uncore_of(machine).free_running.size() * perf::kMaxGroupSize;
  for (const sources::SocketFamily& family : host_plan) {
    for (const sources::SocketGroup& group : family.groups) events += group.events.size();
  }
  for (const Stack& stack : machine.stacks) {
    if (stack.id.die != die) continue;
    for (const PlannedGroup& group : plan_unit(machine, stack, settings).groups) events += group.events.size();
    events += kIommuEvents;
  }
  return events;
}

void DieOpener::open(const Die& die, DieCounters& counters) const {
  const auto sharer =
      std::ranges::find_if(machine.stacks, [&](const Stack& stack) { return stack.id.die == die && stack.may_share; });
  if (settings.write_assist && sharer != machine.stacks.end())
    counters.free_running = FreeRunningUnits(perf, uncore_of(machine), sharer->cpu, statistics);
  for (const Stack& stack : machine.stacks) {
    if (stack.id.die != die) continue;
    try {
      open_unit(*this, stack, counters);
    } catch (const Error& error) {
      if (error.problem().kind == Problem::Kind::kPrivilege) throw;
      // A PMU can name a die that lacks its unit. That is a fault only if there is something to count.
      const auto is_in_use = [&](std::size_t port) { return !machine.ports[port].believed_empty; };
      if (std::ranges::any_of(stack.ports, is_in_use))
        counters.problems.emplace_back(error.problem()).object = to_string(stack.id);
    }
  }
  const int cpu = std::ranges::find(machine.stacks, die, [](const Stack& stack) { return stack.id.die; })->cpu;
  const auto is_on_a_stack = [&](const sources::SocketGroup& group) {
    return std::ranges::count(uncore_of(machine).iio, group.pmu.type, &perf::Pmu::type) > 0;
  };
  for (const sources::SocketFamily& family : host_plan) {
    if (std::ranges::none_of(family.groups, is_on_a_stack)) sockets.open(family, die, cpu);
  }
}

}  // namespace pciemon::iio
