#include "socket/socket_counters.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "host/error.h"
#include "host/log.h"
#include "perf/libpfm.h"

namespace pciemon::sources {
namespace {

std::string name_of_pmu_type(const FileTree& sysfs, std::uint32_t type) {
  for (const auto& name : sysfs.list(perf::kPmuFolder)) {
    if (sysfs.read_integer<std::uint32_t>(fmt::format("{}/{}/type", perf::kPmuFolder, name)) == type) return name;
  }
  return fmt::format("type {}", type);
}

}  // namespace

std::vector<SocketGroup> plan_configured_event(const FileTree& sysfs, const sampling::CustomEvent& custom) {
  std::optional<perf::NamedEvent> named;
  if (!custom.libpfm_name.empty()) named = perf::encode_for_this_machine(custom.libpfm_name);
  std::string family = named ? name_of_pmu_type(sysfs, named->pmu_type) : custom.pmu;
  if (named && !perf::names_one_unit(custom.libpfm_name)) family = perf::family_of(family);
  const auto pmus = family.starts_with("uncore_") ? perf::find_pmus(sysfs, family) : std::vector<perf::Pmu>{};
  if (pmus.empty()) throw Error(fmt::format("'{}' is not an uncore PMU of this machine", family));
  std::vector<SocketGroup> groups;
  groups.reserve(pmus.size());
  for (const perf::Pmu& pmu : pmus)
    groups.push_back({pmu, {{.event = named ? named->event : perf::encode(pmu, custom.fields), .name = custom.name}}});
  return groups;
}

void SocketCounters::open(const SocketFamily& family, const Die& die, int cpu) {
  std::vector<OpenSocketGroup> opened;
  try {
    for (const SocketGroup& group : family.groups) {
      std::vector<perf::Event> events(group.events.size());
      std::ranges::transform(group.events, events.begin(), &SocketEvent::event);
      opened.push_back(
          {die, {perf_.open(group.pmu, cpu, events, perf::Priority::kShared), statistics_}, {}, family.when});
    }
  } catch (const Error& error) {
    return log::warning(fmt::format("{} of socket {} is not counted: {}", family.subject, die.socket, error.what()));
  }
  for (std::size_t i = 0; i < opened.size(); ++i) {
    OpenSocketGroup& open = groups_.emplace_back(std::move(opened[i]));
    for (const SocketEvent& event : family.groups[i].events)
      open.totals.push_back(&total_of(event, family.groups[i].pmu, die, family.when));
    if (family.when == Counted::kAlways) start(open);
  }
}

void SocketCounters::close(const Die& die) {
  std::erase_if(groups_, [&](const OpenSocketGroup& open) { return open.die == die; });
}

estimate::FlowEstimator& SocketCounters::total_of(const SocketEvent& event, const perf::Pmu& pmu, const Die& die,
                                                  Counted when) {
  const auto stack = is_of_a_stack(event.figure) ? std::optional(StackId{die, pmu.number}) : std::nullopt;
  auto& units = totals_[{event.name, die.socket, stack, event.figure}];
  return units.try_emplace({die.index, pmu.name, event.event}, Total{event, when}).first->second.counts;
}

void SocketCounters::start(OpenSocketGroup& open) {
  for (estimate::FlowEstimator* total : open.totals) total->start(clock_.now());
  open.group.enable();
  open.is_running = true;
}

void SocketCounters::count_details(bool wanted) {
  details_ = wanted;
  for (OpenSocketGroup& open : groups_) {
    if (open.when == Counted::kAlways || open.is_running == wanted) continue;
    if (wanted) {
      start(open);
    } else {
      open.group.disable();
      collect(open, clock_.now());
      open.is_running = false;
    }
  }
}

void SocketCounters::collect(OpenSocketGroup& open, TimePoint now) {
  const auto reading = open.is_running ? open.group.take() : std::nullopt;
  open.is_running = reading.has_value();
  for (std::size_t i = 0; reading && i < open.totals.size(); ++i) {
    const Progress counted{static_cast<double>(reading->counts.at(i)), reading->running};
    const bool is_possible = estimate::is_possible(counted, kMostEventsPerSecond);
    if (!is_possible) ++statistics_.impossible_counts;
    open.totals[i]->add({now, reading->enabled, true, is_possible ? std::optional(counted) : std::nullopt},
                        kMostEventsPerSecond);
  }
}

std::optional<HostCount> SocketCounters::sum_of(const Figure& figure, const std::map<Unit, Total>& units) {
  const auto& [name, socket, stack, kind] = figure;
  const Total& any = units.begin()->second;
  HostCount count{.figure = kind, .name = name, .socket = socket, .stack = stack};
  count.is_continuous = any.when == Counted::kAlways;
  std::set<std::pair<int, std::string>> units_in_use;
  for (const auto& [unit, total] : units) {
    const Progress counted = total.counts.uncorrected();
    count.progress.amount += counted.amount * total.event.amount_per_count;
    count.progress.time += counted.time / std::ssize(units);
    count.observed += total.counts.seen().time / std::ssize(units);
    if (counted.amount > 0) units_in_use.emplace(std::get<int>(unit), std::get<std::string>(unit));
  }
  if (count.progress.time <= Duration::zero() || (units_in_use.empty() && any.event.zero_proves_nothing))
    return std::nullopt;
  if (any.event.ceiling) count.ceiling = static_cast<double>(units_in_use.size()) * *any.event.ceiling;
  return count;
}

std::vector<HostCount> SocketCounters::report(const Machine& machine, TimePoint now) {
  for (OpenSocketGroup& open : groups_) collect(open, now);
  std::vector<HostCount> counts;
  for (const auto& [figure, units] : totals_) {
    const auto count = sum_of(figure, units);
    const auto is_online = [&](const Stack& stack) { return stack.id.die.socket == count->socket; };
    if (count && (count->is_continuous || details_) && std::ranges::any_of(machine.stacks, is_online))
      counts.push_back(*count);
  }
  return counts;
}

}  // namespace pciemon::sources
