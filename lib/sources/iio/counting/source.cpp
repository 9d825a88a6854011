#include "iio/counting/source.h"

#include <algorithm>

#include "host/error.h"
#include "iio/schedule/tuning.h"
#include "iio/unit_plan.h"

namespace pciemon::iio {
namespace {

std::set<int> units_of(const Machine& machine, const Die& die) {
  std::set<int> units;
  for (const Stack& stack : machine.stacks) {
    if (stack.id.die == die) units.insert(stack.id.unit);
  }
  return units;
}

}  // namespace

IioSource::IioSource(const FileTree& sysfs, perf::Perf& perf, const Clock& clock, sampling::Settings settings,
                     std::uint64_t seed)
    : sysfs_(sysfs),
      perf_(perf),
      clock_(clock),
      settings_(std::move(settings)),
      ticks_(settings_.turn, seed),
      sockets_(perf, clock, statistics_) {}

bool IioSource::is_outdated(const Machine& machine, const Die& die, const DieCounters& counters) const {
  if (counters.unit_numbers != units_of(machine, die)) return true;
  if (std::ranges::none_of(counters.units, [](const auto& unit) { return unit.second.dead(); })) return false;
  // The die may have left after the survey saw it. The kernel takes it out of the cpumasks before it tears the groups
  // down, so only a die that is there now has returned.
  try {
    const auto online = discover_uncore(sysfs_, uncore_of(machine)).die_of_cpu;
    return std::ranges::any_of(online, [&](const auto& cpu) { return cpu.second == die; });
  } catch (const Error&) {
    return false;  // the next survey asks again
  }
}

void IioSource::open_new_dies(const Machine& machine) {
  std::set<Die> new_dies;
  for (const Stack& stack : machine.stacks) {
    if (!dies_.contains(stack.id.die)) new_dies.insert(stack.id.die);
  }
  if (new_dies.empty()) return;

  const auto host_plan = plan_host(sysfs_, uncore_of(machine), settings_);
  const DieOpener opener{perf_, machine, settings_, host_plan, clock_, ticks_, sockets_, statistics_};
  for (const Die& die : new_dies) {
    dies_[die].unit_numbers = units_of(machine, die);
    dies_[die].descriptors = opener.count_events(die);
  }
  std::size_t descriptors = 0;
  for (const auto& entry : dies_) descriptors += entry.second.descriptors;
  try {
    perf_.reserve(descriptors);
    for (const Die& die : new_dies) opener.open(die, dies_[die]);
  } catch (const Error& error) {
    for (const Die& die : new_dies) dies_[die].problems = {error.problem()};
    restart_.note_failure_to_open(error.problem());
  }
}

void IioSource::assign_ports(const Machine& machine, sampling::ChannelAccounts& accounts) {
  for (const Stack& stack : machine.stacks) {
    auto& units = dies_[stack.id.die].units;
    const auto unit = units.find(stack.id.unit);
    if (unit == units.end()) continue;
    units_.push_back(&unit->second);
    std::vector<CountedPort> ports;
    ports.reserve(stack.ports.size());
    for (const std::size_t index : stack.ports) {
      const Port& port = machine.ports[index];
      const PartMask parts =
          stack.ports.size() > 1 ? mask_of(port.part.value()) : all_parts(machine.processor.parts_per_stack);
      ports.push_back({&port, &accounts[port.id], parts});
    }
    forget_free_running_readings();
    unit->second.assign(std::move(ports));
    if (unit->second.has_utilization()) units_with_utilization_.push_back(&unit->second);
  }
}

void IioSource::adopt(const Machine& machine, sampling::ChannelAccounts& accounts) {
  units_.clear();
  units_with_utilization_.clear();
  std::erase_if(dies_, [&](const auto& die) {
    if (!is_outdated(machine, die.first, die.second)) return false;
    sockets_.close(die.first);
    return true;
  });
  open_new_dies(machine);
  assign_ports(machine, accounts);
  count_details(details_);
  restart_.note_start();
}

void IioSource::count_details(bool wanted) {
  details_ = wanted;
  for (UnitCounter* unit : units_) unit->count_iommu(settings_.iommu || wanted);
  sockets_.count_details(wanted);
}

bool IioSource::prepare_for_a_run(TimePoint asked_at) {
  bool is_ready = true;
  for (UnitCounter* unit : units_) is_ready = (unit->dead() || unit->prepare_for_a_run(asked_at)) && is_ready;
  return is_ready;
}

// All units are scheduled from the same `now`, so their slices end together and share a wake-up.
TimePoint IioSource::advance(TimePoint now) {
  TimePoint next = TimePoint::max();
  for (UnitCounter* unit : units_) {
    if (!unit->dead()) next = std::min(next, unit->advance(now));
  }
  return next;
}

void IioSource::forget_free_running_readings() {
  for (auto& entry : dies_) entry.second.free_running.forget_readings();
}

void IioSource::collect() {
  forget_free_running_readings();
  for (UnitCounter* unit : units_) {
    if (!unit->dead()) unit->collect();
  }
}

void IioSource::sample(TimePoint now, sampling::SampleKind kind) {
  forget_free_running_readings();
  TimePoint peers_seen_at;
  for (UnitCounter* unit : kind == sampling::SampleKind::kSubSecond ? units_with_utilization_ : units_) {
    if (!unit->dead()) unit->sample(now, kind);
    peers_seen_at = std::max(peers_seen_at, unit->peers_seen_at());
  }
  if (peers_seen_at == TimePoint{} || now - peers_seen_at > schedule::kNeedLasts) return;
  for (UnitCounter* unit : units_with_utilization_) unit->note_peers_elsewhere(peers_seen_at);
}

void IioSource::report(TimePoint now, bool close_interval, Snapshot& snapshot) {
  auto& problems = snapshot.problems;
  for (auto& [die, counters] : dies_) {
    for (const Problem& problem : counters.problems) {
      if (std::ranges::count(problems, problem) == 0) problems.push_back(problem);
    }
    for (auto& entry : counters.units) {
      if (!entry.second.dead()) entry.second.report(now, close_interval, snapshot);
    }
  }
  if (problems.empty() && dies_.empty()) problems.push_back({.cause = "no uncore_iio unit names a CPU that is online"});
  snapshot.host = sockets_.report(*snapshot.machine, now);
  snapshot.statistics = statistics_;
}

CountingPlan IioSource::plan() const {
  CountingPlan plan;
  for (const UnitCounter* unit : units_) plan.push_back(unit->plan());
  return plan;
}

std::string IioSource::describe_plan() const { return plan_text(plan()); }

}  // namespace pciemon::iio
