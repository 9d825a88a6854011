#include "sampling/sampler.h"

#include <algorithm>
#include <utility>

#include "host/error.h"
#include "host/log.h"

namespace pciemon::sampling {
namespace {

// Moves a deadline past `now` in whole periods, so that the schedule does not drift. Returns the periods skipped.
std::uint64_t advance_deadline(TimePoint& deadline, Duration period, TimePoint now) {
  const auto skipped = (now - deadline) / period;
  deadline += (skipped + 1) * period;
  return static_cast<std::uint64_t>(skipped);
}

std::set<int> units_of(const Machine& machine, const Die& die) {
  std::set<int> units;
  for (const Stack& stack : machine.stacks) {
    if (stack.id.die == die) units.insert(stack.id.unit);
  }
  return units;
}

}  // namespace

Sampler::Sampler(const FileTree& sysfs, perf::Perf& perf, const Clock& clock, Settings settings, std::uint64_t seed)
    : sysfs_(sysfs), perf_(perf), clock_(clock), settings_(std::move(settings)), ticks_(settings_.turn, seed) {}

bool Sampler::is_outdated(const Die& die, const DieCounters& counters) const {
  if (counters.unit_numbers != units_of(*survey_, die)) return true;
  if (std::ranges::none_of(counters.units, [](const auto& unit) { return unit.second.dead(); })) return false;
  // The die may have left after the survey saw it. The kernel takes it out of the cpumasks before it tears the groups
  // down, so only a die that is there now has returned.
  try {
    const auto online = iio::discover_uncore(sysfs_, survey_->uncore).die_of_cpu;
    return std::ranges::any_of(online, [&](const auto& cpu) { return cpu.second == die; });
  } catch (const Error&) {
    return false;  // the next survey asks again
  }
}

void Sampler::open_new_dies() {
  std::set<Die> new_dies;
  for (const Stack& stack : survey_->stacks) {
    if (!dies_.contains(stack.id.die)) new_dies.insert(stack.id.die);
  }
  if (new_dies.empty()) return;
  const auto sources = find_event_sources(sysfs_, survey_->uncore, settings_);
  const HostPlan host_plan = plan_host(sysfs_, survey_->uncore, settings_);
  const DieOpener opener{perf_,  *survey_, settings_,     sources,      host_plan,
                         clock_, ticks_,   event_totals_, host_totals_, statistics_};
  for (const Die& die : new_dies) {
    dies_[die].unit_numbers = units_of(*survey_, die);
    dies_[die].descriptors = opener.count_events(die);
  }
  std::size_t descriptors = 0;
  for (const auto& entry : dies_) descriptors += entry.second.descriptors;
  try {
    perf_.reserve(descriptors);
    for (const Die& die : new_dies) opener.open(die, dies_[die]);
  } catch (const Error& error) {
    for (const Die& die : new_dies) dies_[die].problems = {error.problem()};
    const bool refused = error.problem().kind == Problem::Kind::kPrivilege;
    if (refused && !snapshot_) refused_at_start_ = true;
    if (refused && !refused_at_start_) needs_restart_ = true;
  }
}

void Sampler::assign_ports() {
  for (const Stack& stack : survey_->stacks) {
    auto& units = dies_[stack.id.die].units;
    const auto unit = units.find(stack.id.unit);
    if (unit == units.end()) continue;
    units_.push_back(&unit->second);
    std::vector<CountedPort> ports;
    ports.reserve(stack.ports.size());
    for (const std::size_t index : stack.ports) {
      const Port& port = survey_->ports[index];
      const PartMask parts =
          stack.ports.size() > 1 ? mask_of(port.part.value()) : all_parts(survey_->uncore.generation->parts);
      ports.push_back({&port, &accounts_[port.id], parts});
    }
    forget_free_running_readings();
    unit->second.assign(std::move(ports));
  }
}

void Sampler::adopt(std::shared_ptr<const topology::Survey> survey) {
  // The counters point into the old survey until they have their new ports.
  const auto old_survey = std::exchange(survey_, std::move(survey));
  units_.clear();
  std::erase_if(dies_, [&](const auto& die) { return is_outdated(die.first, die.second); });
  open_new_dies();
  assign_ports();
  count_details(details_);
  if (snapshot_) return;
  const TimePoint now = clock_.now();
  next_sample_ = now + settings_.utilization_interval;
  next_snapshot_ = now + settings_.interval;
  publish(now, false);
}

void Sampler::count_details(bool wanted) {
  details_ = wanted;
  for (UnitCounter* unit : units_) unit->count_iommu(settings_.iommu || wanted);
  for (auto& entry : dies_) {
    for (HostCounter& counter : entry.second.host) counter.set_details(wanted, clock_.now());
  }
}

void Sampler::retime(const Settings& settings) {
  // A shorter interval starts now. Counted from the last snapshot, it would seem to have been missed many times.
  if (settings.interval != settings_.interval)
    next_snapshot_ = std::max(next_snapshot_ + settings.interval - settings_.interval, clock_.now());
  next_sample_ += settings.utilization_interval - settings_.utilization_interval;
  settings_.interval = settings.interval;
  settings_.utilization_interval = settings.utilization_interval;
  ticks_.turns.set_mean(settings.turn);
}

void Sampler::forget_free_running_readings() {
  for (auto& entry : dies_) entry.second.free_running.forget_readings();
}

void Sampler::sample(TimePoint now, SampleKind kind) {
  ++statistics_.samples;
  forget_free_running_readings();
  TimePoint peers_seen_at;
  for (UnitCounter* unit : units_) {
    if (!unit->dead()) unit->sample(now, kind);
    peers_seen_at = std::max(peers_seen_at, unit->peers_seen_at());
  }
  if (peers_seen_at == TimePoint{}) return;
  for (UnitCounter* unit : units_) unit->note_peers_elsewhere(peers_seen_at);
}

void Sampler::publish(TimePoint now, bool close_interval) {
  auto snapshot = std::make_shared<Snapshot>();
  snapshot->taken = now;
  snapshot->counting_since = snapshot_ ? snapshot_->counting_since : now;
  snapshot->machine = survey_;
  auto& problems = snapshot->problems;
  if (survey_->why_no_counters) problems.push_back(*survey_->why_no_counters);
  if (snapshot_) snapshot->traffic.reserve(snapshot_->traffic.size());
  for (auto& [die, counters] : dies_) {
    for (const Problem& problem : counters.problems) {
      if (std::ranges::count(problems, problem) == 0) problems.push_back(problem);
    }
    for (EventCounter& event : counters.events) event.collect(now);
    for (HostCounter& counter : counters.host) counter.collect(now);
    for (auto& entry : counters.units) {
      if (!entry.second.dead()) entry.second.report(now, close_interval, *snapshot);
    }
  }
  if (problems.empty() && dies_.empty()) problems.push_back({.cause = "no uncore_iio unit names a CPU that is online"});
  snapshot->reads_devices = static_cast<bool>(device_traffic_);
  if (device_traffic_) snapshot->devices = device_traffic_();
  event_totals_.report(*snapshot);
  host_totals_.report(*survey_->uncore.generation, settings_, details_, *snapshot);
  snapshot->statistics = statistics_;
  for (const Problem& problem : problems) {
    if (snapshot_ && std::ranges::count(snapshot_->problems, problem) > 0) continue;
    log::warning((snapshot->traffic.empty() ? "PCIe traffic is not counted: " : "") + to_string(problem));
  }
  snapshot_ = std::move(snapshot);
}

void Sampler::flush() {
  const TimePoint now = clock_.now();
  sample(now, SampleKind::kFinal);
  publish(now, true);
  next_sample_ = now + settings_.utilization_interval;
  next_snapshot_ = now + settings_.interval;
}

void Sampler::refresh() {
  const TimePoint now = clock_.now();
  forget_free_running_readings();
  for (UnitCounter* unit : units_) {
    if (!unit->dead()) unit->collect();
  }
  publish(now, false);
}

Snapshot Sampler::look_for_a_run(TimePoint since) {
  refresh();
  Snapshot snapshot = *snapshot_;
  for (PortTraffic& traffic : snapshot.traffic) {
    if (traffic.believable) accounts_.at(traffic.port->id).report_peaks_since(since, traffic);
  }
  return snapshot;
}

void Sampler::prepare_for_a_run() {
  for (UnitCounter* unit : units_) unit->postpone_checks(clock_.now());
}

TimePoint Sampler::step() {
  const TimePoint now = clock_.now();
  ++statistics_.wakeups;
  const bool snapshot_due = now >= next_snapshot_;
  if (now >= next_sample_ || snapshot_due) sample(now, snapshot_due ? SampleKind::kInterval : SampleKind::kSubSecond);
  if (now >= next_sample_) advance_deadline(next_sample_, settings_.utilization_interval, now);
  if (snapshot_due) {
    statistics_.missed_intervals += advance_deadline(next_snapshot_, settings_.interval, now);
    publish(now, true);
  }
  // All units are scheduled from the same `now`, so their slices end together and share a wake-up.
  TimePoint next = std::min(next_sample_, next_snapshot_);
  for (UnitCounter* unit : units_) {
    if (!unit->dead()) next = std::min(next, unit->advance(now));
  }
  statistics_.duration += clock_.now() - now;
  return next;
}

CountingPlan Sampler::plan() const {
  CountingPlan plan;
  for (const UnitCounter* unit : units_) plan.push_back(unit->plan());
  return plan;
}

}  // namespace pciemon::sampling
