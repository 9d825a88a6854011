#include "sampling/die_counters.h"

#include <fmt/core.h>

#include "host/error.h"
#include "host/log.h"
#include "iio/encoding.h"
#include "iio/unit_plan.h"

namespace pciemon::sampling {
namespace {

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
  const UnitContext context{opener.clock, opener.ticks, counters.free_running, opener.statistics,
                            opener.settings.peer_to_peer};
  counters.units.try_emplace(stack.id.unit, std::move(plan), std::move(groups), std::move(custom), context);
}

}  // namespace

std::size_t DieOpener::count_events(const Die& die) const {
  auto events = static_cast<std::size_t>(std::ranges::count(sources, die, &EventSource::die));
  events += survey.uncore.free_running.size() * perf::kMaxGroupSize;
  for (const Stack& stack : survey.stacks) {
    if (stack.id.die != die) continue;
    for (const PlannedGroup& group : plan_of(*this, stack).groups) events += group.events.size();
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
}

}  // namespace pciemon::sampling
