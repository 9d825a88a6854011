#include "sampling/sampler.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <limits>
#include <utility>

#include "host/error.h"
#include "host/log.h"

namespace pciemon::sampling {
namespace {

bool is_refusal(const Error& error) { return error.problem().kind == Problem::Kind::kPrivilege; }

// Moves a deadline past `now` in whole periods, so that the schedule does not drift. Returns the periods skipped.
std::uint64_t advance(TimePoint& deadline, Duration period, TimePoint now) {
  const auto skipped = (now - deadline) / period;
  deadline += (skipped + 1) * period;
  return static_cast<std::uint64_t>(skipped);
}

std::set<int> units_of(const topology::Survey& machine, const Die& die) {
  std::set<int> units;
  for (const Stack& stack : machine.stacks) {
    if (stack.id.die == die) units.insert(stack.id.unit);
  }
  return units;
}

}  // namespace

Sampler::Sampler(const FileTree& sysfs, perf::Perf& perf, const Clock& clock, Settings settings, std::uint64_t seed)
    : sysfs_(sysfs), perf_(perf), clock_(clock), settings_(std::move(settings)), tick_lengths_(seed) {}

void Sampler::open_stack(const Stack& stack, const std::vector<EventSource>& sources, DieCounters& counters) {
  // Custom events on the stack's own unit take turns with its ports, or the kernel's fixed rotation would share it.
  const perf::Pmu& pmu = *iio::find_unit(machine_->uncore.iio, stack.id.unit);
  std::vector<const EventSource*> custom;
  std::vector<perf::Event> events;
  for (const EventSource& source : sources) {
    if (source.die != stack.id.die || source.pmu.type != pmu.type) continue;
    custom.push_back(&source);
    events.push_back(source.event);
  }
  StackGroups groups = open_stack_groups(perf_, *machine_, stack, settings_, events, statistics_);
  std::vector<Meter*> meters(custom.size());
  std::ranges::transform(custom, meters.begin(), [&](const EventSource* source) { return &ledger_.meter(*source); });
  counters.stacks.try_emplace(stack.id.unit, stack.id, std::move(groups), std::move(meters), clock_, statistics_);
}

void Sampler::open_die(const Die& die, const std::vector<EventSource>& sources, DieCounters& counters) {
  for (const Stack& stack : machine_->stacks) {
    if (stack.id.die != die) continue;
    try {
      open_stack(stack, sources, counters);
    } catch (const Error& error) {
      if (is_refusal(error)) throw;
      // A PMU can name a die that lacks its unit. That is a fault only if there is something to count.
      const auto is_in_use = [&](std::size_t port) { return !machine_->ports[port].believed_empty; };
      if (std::ranges::any_of(stack.ports, is_in_use))
        counters.problems.emplace_back(error.problem()).object = to_string(stack.id);
    }
  }
  for (const EventSource& source : sources) {
    if (source.die != die || std::ranges::count(machine_->uncore.iio, source.pmu.type, &perf::Pmu::type) > 0) continue;
    try {
      OpenGroup group(perf_.open(source.pmu, source.cpu, {&source.event, 1}, perf::Priority::kShared), statistics_);
      counters.events.emplace_back(std::move(group), ledger_.meter(source), statistics_);
    } catch (const Error& error) {
      log::warning(error.what());
    }
  }
}

bool Sampler::is_outdated(const Die& die, const DieCounters& counters) const {
  if (counters.units != units_of(*machine_, die)) return true;
  if (std::ranges::none_of(counters.stacks, [](const auto& stack) { return stack.second.dead(); })) return false;
  // The die may have left after the survey saw it. The kernel takes it out of the cpumasks before it tears the groups
  // down, so only a die that is there now has returned.
  try {
    const auto online = iio::discover_uncore(sysfs_, machine_->uncore).die_of_cpu;
    return std::ranges::any_of(online, [&](const auto& cpu) { return cpu.second == die; });
  } catch (const Error&) {
    return false;  // the next survey asks again
  }
}

void Sampler::open_new_dies() {
  std::map<Die, std::size_t> new_dies;
  for (const Stack& stack : machine_->stacks) {
    if (!dies_.contains(stack.id.die)) new_dies[stack.id.die] += count_stack_events(*machine_, stack, settings_);
  }
  if (new_dies.empty()) return;
  const auto sources = find_event_sources(sysfs_, machine_->uncore, settings_);
  std::size_t descriptors = 0;
  for (const auto& [die, events] : new_dies) {
    dies_[die].units = units_of(*machine_, die);
    dies_[die].descriptors = events + static_cast<std::size_t>(std::ranges::count(sources, die, &EventSource::die));
  }
  for (const auto& entry : dies_) descriptors += entry.second.descriptors;
  try {
    perf_.reserve(descriptors);
    for (const auto& entry : new_dies) open_die(entry.first, sources, dies_[entry.first]);
  } catch (const Error& error) {
    for (const auto& entry : new_dies) dies_[entry.first].problems = {error.problem()};
    if (is_refusal(error) && !snapshot_) refused_at_start_ = true;
    if (is_refusal(error) && !refused_at_start_) needs_restart_ = true;
  }
}

void Sampler::assign_ports() {
  unassigned_.clear();
  for (const Stack& stack : machine_->stacks) {
    auto& counters = dies_[stack.id.die].stacks;
    const auto counter = counters.find(stack.id.unit);
    if (counter == counters.end()) continue;
    stacks_.push_back(&counter->second);
    std::vector<Seat> seats;
    seats.reserve(stack.ports.size());
    for (const std::size_t index : stack.ports)
      seats.push_back({&machine_->ports[index], &accounts_[machine_->ports[index].id]});
    if (!counter->second.assign(seats)) {
      unassigned_.push_back({Problem::Kind::kOther, to_string(stack.id),
                             "it now has several ports, which need new events", "restart needed"});
    }
  }
}

void Sampler::adopt(std::shared_ptr<const topology::Survey> machine) {
  // The counters point into the old machine until they have their new ports.
  const auto old_machine = std::exchange(machine_, std::move(machine));
  stacks_.clear();
  std::erase_if(dies_, [&](const auto& die) { return is_outdated(die.first, die.second); });
  open_new_dies();
  assign_ports();
  if (snapshot_) return;
  const TimePoint now = clock_.now();
  next_tick_ = now + tick_lengths_.next(settings_.turn);
  next_sample_ = now + settings_.utilization_interval;
  next_snapshot_ = now + settings_.interval;
  publish(now);
}

void Sampler::retime(const Settings& settings) {
  // A shorter interval starts now. Counted from the last snapshot, it would seem to have been missed many times.
  if (settings.interval != settings_.interval)
    next_snapshot_ = std::max(next_snapshot_ + settings.interval - settings_.interval, clock_.now());
  next_sample_ += settings.utilization_interval - settings_.utilization_interval;
  settings_.interval = settings.interval;
  settings_.utilization_interval = settings.utilization_interval;
  settings_.turn = settings.turn;
}

void Sampler::sample(TimePoint now, bool all) {
  ++statistics_.samples;
  for (StackCounter* stack : stacks_) {
    if (!stack->dead()) stack->sample(now, all);
  }
  if (!all) return;
  for (auto& [die, counters] : dies_) {
    for (EventCounter& event : counters.events) event.sample();
  }
}

void Sampler::publish(TimePoint now) {
  auto snapshot = std::make_shared<Snapshot>();
  snapshot->taken = now;
  snapshot->machine = machine_;
  auto& problems = snapshot->problems = unassigned_;
  if (machine_->why_no_counters) problems.push_back(*machine_->why_no_counters);
  if (snapshot_) snapshot->traffic.reserve(snapshot_->traffic.size());
  for (auto& [die, counters] : dies_) {
    for (const Problem& problem : counters.problems) {
      if (std::ranges::count(problems, problem) == 0) problems.push_back(problem);
    }
    for (auto& entry : counters.stacks) {
      if (!entry.second.dead()) entry.second.report(now, snapshot->traffic);
    }
  }
  std::erase_if(snapshot->traffic, [](const PortTraffic& traffic) {
    const auto has_moved = [](const std::optional<FlowTraffic>& flow) { return flow && flow->bytes > 0; };
    return traffic.port->believed_empty && std::ranges::none_of(traffic.flows, has_moved);
  });
  if (problems.empty() && dies_.empty()) problems.push_back({.cause = "no uncore_iio unit names a CPU that is online"});
  ledger_.report(*snapshot);
  snapshot->statistics = statistics_;
  for (const Problem& problem : problems) {
    if (snapshot_ && std::ranges::count(snapshot_->problems, problem) > 0) continue;
    log::warning((snapshot->traffic.empty() ? "PCIe traffic is not counted: " : "") + to_string(problem));
  }
  snapshot_ = std::move(snapshot);
}

void Sampler::flush() {
  const TimePoint now = clock_.now();
  sample(now, true);
  publish(now);
  next_sample_ = now + settings_.utilization_interval;
  next_snapshot_ = now + settings_.interval;
}

// Returns whether any stack rotates. All share one tick, which is as short as the neediest asks for.
bool Sampler::rotate(TimePoint now) {
  const bool due = now >= next_tick_;
  std::optional<double> scale;
  for (StackCounter* stack : stacks_) {
    if (stack->dead() || !stack->rotates()) continue;
    if (due) stack->tick();
    scale = std::min(scale.value_or(std::numeric_limits<double>::max()), stack->turn_scale(now));
  }
  if (due && scale) next_tick_ = now + tick_lengths_.next(from_seconds(to_seconds(settings_.turn) * *scale));
  return scale.has_value();
}

TimePoint Sampler::step() {
  const TimePoint now = clock_.now();
  ++statistics_.wakeups;
  const bool rotating = rotate(now);
  const bool snapshot_due = now >= next_snapshot_;
  if (now >= next_sample_ || snapshot_due) sample(now, snapshot_due);
  if (now >= next_sample_) advance(next_sample_, settings_.utilization_interval, now);
  if (snapshot_due) {
    statistics_.missed_intervals += advance(next_snapshot_, settings_.interval, now);
    publish(now);
  }
  statistics_.duration += clock_.now() - now;
  // While turns rotate, a sample can wait for the next tick, which saves its wake-up.
  return std::min(rotating ? next_tick_ : next_sample_, next_snapshot_);
}

}  // namespace pciemon::sampling
