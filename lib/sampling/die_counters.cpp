#include "sampling/die_counters.h"

#include <fmt/format.h>

#include "host/error.h"
#include "host/log.h"
#include "iio/encoding.h"
#include "iio/unit_plan.h"

namespace pciemon::sampling {
namespace {

constexpr std::size_t kIommuEvents = 2;

UnitPlan plan_of(const DieOpener& opener, const Stack& stack) {
  const auto is_root_port = [&](std::size_t port) { return opener.survey.ports[port].kind == PortKind::kRootPort; };
  const bool may_have_root_port = stack.may_share || std::ranges::any_of(stack.ports, is_root_port);
  const iio::PlanOptions options{.use_proxies = opener.settings.write_assist,
                                 .watch_peers = opener.survey.may_switch_counters && may_have_root_port,
                                 .count_peers = opener.settings.peer_to_peer};
  return iio::plan_unit(*opener.survey.uncore.generation, opener.survey, stack, options);
}

std::optional<OpenGroup> open_source(const DieOpener& opener, const EventSource& source) {
  try {
    return OpenGroup(opener.perf.open(source.pmu, source.cpu, {&source.event, 1}, perf::Priority::kShared),
                     opener.statistics);
  } catch (const Error& error) {
    log::warning(fmt::format("{} is not counted: {}",
                             source.name.empty() ? "UPI traffic" : "event '" + source.name + "'", error.what()));
    return std::nullopt;
  }
}

// Only where a lone port can keep its DMA counters meanwhile.
void open_iommu_events(const DieOpener& opener, const Stack& stack, UnitPlan& plan, std::vector<OpenGroup>& groups,
                       std::vector<estimate::FlowEstimator*>& totals) {
  if (!(opener.settings.iommu || opener.settings.details_on_request) ||
      std::ranges::count(plan.groups, Purpose::kLonePortBase, &PlannedGroup::purpose) == 0) {
    return;
  }
  const iio::Generation& generation = *opener.survey.uncore.generation;
  const perf::Pmu& pmu = *iio::find_unit(opener.survey.uncore.iio, stack.id.unit);
  try {
    for (const iio::HostEvent& event : iio::plan_iommu(generation, pmu)) {
      groups.emplace_back(opener.perf.open(pmu, stack.cpu, {&event.event, 1}, perf::Priority::kShared),
                          opener.statistics);
      PlannedGroup& planned = plan.groups.emplace_back(iio::plan_custom_event(
          generation, std::string(kHostFigureNames.at(event.figure)), iio::code_of(event.event)));
      planned.is_iommu = planned.is_paused = true;
      totals.push_back(&opener.host_totals.of(stack.id.die, pmu, event));
    }
  } catch (const Error& error) {
    log::warning(fmt::format("the IOMMU of {} is not counted: {}", to_string(stack.id), error.what()));
  }
}

// All groups or none: the sum of some of a socket's memory channels would pass for that of all.
void open_host_groups(const DieOpener& opener, const Die& die, const std::vector<iio::HostGroup>& plan, bool on_request,
                      DieCounters& counters) {
  const auto stack = std::ranges::find(opener.survey.stacks, die, [](const Stack& each) { return each.id.die; });
  std::vector<OpenGroup> groups;
  try {
    for (const iio::HostGroup& group : plan) {
      std::vector<perf::Event> events(group.events.size());
      std::ranges::transform(group.events, events.begin(), &iio::HostEvent::event);
      groups.emplace_back(opener.perf.open(group.pmu, stack->cpu, events, perf::Priority::kShared), opener.statistics);
    }
  } catch (const Error& error) {
    return log::warning(fmt::format("nothing is counted on {} of socket {}: {}", perf::family_of(plan.front().pmu.name),
                                    die.socket, error.what()));
  }
  for (std::size_t i = 0; i < plan.size(); ++i) {
    std::vector<estimate::FlowEstimator*> totals;
    for (const iio::HostEvent& event : plan[i].events)
      totals.push_back(&opener.host_totals.of(die, plan[i].pmu, event));
    counters.host.emplace_back(std::move(groups[i]), std::move(totals), on_request, opener.clock.now());
  }
}

void open_unit(const DieOpener& opener, const Stack& stack, DieCounters& counters) {
  const iio::Generation& generation = *opener.survey.uncore.generation;
  const perf::Pmu& pmu = *iio::find_unit(opener.survey.uncore.iio, stack.id.unit);
  UnitPlan plan = plan_of(opener, stack);
  std::vector<OpenGroup> groups;
  for (const PlannedGroup& group : plan.groups) {
    std::vector<perf::Event> events;
    for (const PlannedEvent& event : group.events) events.push_back(iio::encode(generation, pmu, event));
    groups.emplace_back(opener.perf.open(pmu, stack.cpu, events, perf::Priority::kShared), opener.statistics);
  }
  // Custom events on the stack's own unit are scheduled with its ports, or the kernel's fixed rotation would share it.
  std::vector<estimate::FlowEstimator*> custom(groups.size());
  for (const EventSource& source : opener.sources) {
    auto group = source.die == stack.id.die && source.pmu.type == pmu.type ? open_source(opener, source) : std::nullopt;
    if (!group) continue;
    groups.push_back(std::move(*group));
    plan.groups.push_back(iio::plan_custom_event(generation, source.name, iio::code_of(source.event)));
    custom.push_back(&opener.event_totals.start(source, opener.clock.now()));
  }
  open_iommu_events(opener, stack, plan, groups, custom);
  const UnitContext context{opener.clock, opener.ticks, counters.free_running, opener.statistics,
                            opener.settings.peer_to_peer};
  counters.units.try_emplace(stack.id.unit, std::move(plan), std::move(groups), std::move(custom), context);
}

}  // namespace

std::size_t DieOpener::count_events(const Die& die) const {
  auto events = static_cast<std::size_t>(std::ranges::count(sources, die, &EventSource::die));
  events += survey.uncore.free_running.size() * perf::kMaxGroupSize + host_plan.count_events();
  for (const Stack& stack : survey.stacks) {
    if (stack.id.die != die) continue;
    for (const PlannedGroup& group : plan_of(*this, stack).groups) events += group.events.size();
    events += kIommuEvents;
  }
  return events;
}

void DieOpener::open(const Die& die, DieCounters& counters) const {
  const auto sharer =
      std::ranges::find_if(survey.stacks, [&](const Stack& stack) { return stack.id.die == die && stack.may_share; });
  if (settings.write_assist && sharer != survey.stacks.end())
    counters.free_running = FreeRunningUnits(perf, survey.uncore, sharer->cpu, statistics);
  for (const Stack& stack : survey.stacks) {
    if (stack.id.die != die) continue;
    try {
      open_unit(*this, stack, counters);
    } catch (const Error& error) {
      if (error.problem().kind == Problem::Kind::kPrivilege) throw;
      // A PMU can name a die that lacks its unit. That is a fault only if there is something to count.
      const auto is_in_use = [&](std::size_t port) { return !survey.ports[port].believed_empty; };
      if (std::ranges::any_of(stack.ports, is_in_use))
        counters.problems.emplace_back(error.problem()).object = to_string(stack.id);
    }
  }
  for (const EventSource& source : sources) {
    if (source.die != die || std::ranges::count(survey.uncore.iio, source.pmu.type, &perf::Pmu::type) > 0) continue;
    if (auto group = open_source(*this, source))
      counters.events.emplace_back(std::move(*group), event_totals.start(source, clock.now()), statistics);
  }
  open_host_groups(*this, die, host_plan.dram, false, counters);
  open_host_groups(*this, die, host_plan.ddio, !settings.ddio, counters);
}

}  // namespace pciemon::sampling
