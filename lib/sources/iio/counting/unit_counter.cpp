#include "iio/counting/unit_counter.h"

#include <algorithm>
#include <utility>

#include "iio/schedule/tuning.h"

namespace pciemon::iio {
namespace {

UnitAbilities abilities_of(const UnitPlan& plan, bool always_counts_peers) {
  UnitAbilities abilities{
      .reads_are_free_running = std::ranges::count(plan.free_running, kDmaRead, &FreeRunningEvent::flow) > 0,
      .always_counts_peers = always_counts_peers};
  for (const PlannedGroup& group : plan.groups) {
    for (const PlannedEvent& event : group.events) {
      if (group.purpose == Purpose::kSharedGuard && !is_peer_flow(event.flows.front()))
        abilities.guarded_parts |= event.parts;
    }
  }
  return abilities;
}

}  // namespace

UnitCounter::UnitCounter(UnitPlan plan, std::vector<UnitGroups::Group> groups, const UnitContext& context)
    : plan_(std::move(plan)),
      context_(context),
      groups_(std::move(groups)),
      spans_(plan_, groups_, ports_, context.statistics),
      abilities_(abilities_of(plan_, context.always_counts_peers)),
      scheduler_(context.ticks, context.clock.now()) {}

void UnitCounter::assign(std::vector<CountedPort> ports) {
  credit_backlog();
  const auto same_port = [](const CountedPort& a, const CountedPort& b) {
    return a.account == b.account && a.parts == b.parts;
  };
  if (std::ranges::equal(ports, ports_, same_port)) {
    for (std::size_t i = 0; i < ports.size(); ++i) ports_[i].describe(*ports[i].port);
    return;
  }
  if (!ports_.empty()) collect();
  groups_.switch_to({});
  const TimePoint now = context_.clock.now();
  for (CountedPort& port : ports) {
    port.describe(*port.port);
    if (std::ranges::count(ports_, port.account, &CountedPort::account) == 0) port.account->start(now);
  }
  ports_ = std::move(ports);
  const bool is_shared = ports_.size() > 1;
  if (is_shared) proxies_.emplace(context_.free_running, plan_.stack.unit, plan_.free_running.size());
  if (!is_shared || !proxies_->available()) proxies_.reset();
  abilities_.has_free_running = proxies_.has_value();
  scheduler_ = schedule::Scheduler(context_.ticks, now);
  slice_ends_ = assigned_at_ = now;
  advance(now);
}

void UnitCounter::count_iommu(bool wanted) {
  wanted = wanted && std::ranges::any_of(ports_, [](const CountedPort& port) { return port.has_device; });
  for (std::size_t i = 0; i < plan_.groups.size(); ++i) {
    PlannedGroup& group = plan_.groups[i];
    if (!group.is_iommu || group.is_paused != wanted) continue;
    credit_backlog();
    group.is_paused = !wanted;
    slice_ends_ = context_.clock.now();
    scheduler_ = schedule::Scheduler(context_.ticks, slice_ends_);
    if (wanted) groups_.total_of(i)->start(slice_ends_);
  }
}

bool UnitCounter::prepare_for_a_run(TimePoint asked_at) {
  if (ports_.size() <= 1) return true;
  const auto state = scheduler_.clear_the_way(asked_at, context_.clock.now());
  if (state == schedule::Scheduler::Way::kChecksAreDue) end_slice_by(asked_at);
  return state == schedule::Scheduler::Way::kClear;
}

bool UnitCounter::update_demand(TimePoint now) {
  const bool rests = proxies_ && now >= assigned_at_ + schedule::kSilenceAtTheStart &&
                     (!spans_.active_at() || now >= *spans_.active_at() + schedule::kNeedLasts);
  bool changed = demand_.size() != ports_.size();
  demand_.resize(ports_.size());
  for (std::size_t i = 0; i < ports_.size(); ++i) {
    schedule::PortDemand wanted = demand_of(ports_[i], abilities_, now);
    wanted.rests = rests;
    changed = std::exchange(demand_[i], wanted) != wanted || changed;
  }
  if (changed) scheduler_.note_new_demand();
  return changed;
}

// Only the group of a port's host flows counts the bytes of a flow that has a free-running proxy.
bool UnitCounter::is_compared_with_free_running(const schedule::GroupSet& groups) const {
  return proxies_ && !groups.empty() && plan_.groups[groups.front()].purpose == Purpose::kDmaAndMmio;
}

bool UnitCounter::can_wait(const UnitGroups::Stint& reading) const {
  constexpr std::uint64_t kCountOfARegisterThatWasReset = std::uint64_t{1} << 40U;
  if (reading.counted.running < reading.counted.enabled) return false;  // the groups may need repair
  const std::uint64_t highest = std::ranges::max(reading.counted.counts);
  switch (plan_.groups[reading.group].purpose) {
    case Purpose::kReadWatch:
    case Purpose::kLonePortBase:
    case Purpose::kMmioReads:
    case Purpose::kCustom:
      return highest < kCountOfARegisterThatWasReset;
    case Purpose::kDmaAndMmio:
      return is_lone() && highest < kCountOfARegisterThatWasReset;
    default:
      return is_lone() && highest == 0;
  }
}

bool UnitCounter::read_into_backlog(bool is_a_sample) {
  constexpr std::size_t kLongestBacklog = 20;
  const auto counted = groups_.read(readings_);
  if (dead()) return false;
  backlog_.push_back({context_.clock.now(), counted.size(), is_a_sample});
  return backlog_.size() < kLongestBacklog &&
         std::ranges::all_of(counted, [&](const UnitGroups::Stint& reading) { return can_wait(reading); });
}

void UnitCounter::credit_backlog() {
  std::span<const UnitGroups::Stint> rest(readings_);
  for (const Moment& moment : backlog_) {
    if (!spans_.credit({rest.first(moment.readings), moment.time}, proxies_)) groups_.reprogram();
    if (moment.is_a_sample) sample_accounts(moment.time, false);
    rest = rest.subspan(moment.readings);
  }
  backlog_.clear();
  readings_.clear();
}

void UnitCounter::collect(bool is_final) {
  if (!proxies_) {
    read_into_backlog(false);
    return credit_backlog();
  }
  credit_backlog();
  // A reading that is compared with the byte counter's must be taken right after it.
  if (is_compared_with_free_running(groups_.running())) context_.free_running.forget_readings();
  const TimePoint before = context_.clock.now();
  const auto counted = groups_.read(readings_);
  if (!dead()) {
    const TimePoint time = context_.clock.now();
    proxies_->read();
    const Duration skew = context_.clock.now() - before;
    if (!spans_.credit({counted, time, true, std::max(skew_at_window_start_, skew), is_final}, proxies_))
      groups_.reprogram();
    proxies_->open_window();
    skew_at_window_start_ = skew;
  }
  readings_.clear();
}

void UnitCounter::end_slice_by(TimePoint time) {
  slice_ends_ = std::min(slice_ends_, time);
  slack_ = {};
}

TimePoint UnitCounter::advance(TimePoint now) {
  if (now < slice_ends_) return slice_ends_ + slack_;
  const bool is_rest_guarded =
      !groups_.running().empty() && plan_.groups[groups_.running().front()].purpose == Purpose::kRestGuard;
  if (is_rest_guarded) {
    read_into_backlog(false);
    credit_backlog();
  }
  if (backlog_.empty() && !scheduler_.has_checks_to_do()) update_demand(now);
  const schedule::Slice slice = scheduler_.next(plan_, demand_, now);
  slice_ends_ = slice.until;
  slack_ = slice.slack;
  if (slice.groups == groups_.running()) return slice_ends_ + slack_;

  if (is_compared_with_free_running(groups_.running())) {
    collect();
  } else if (!is_rest_guarded && !read_into_backlog(false)) {
    credit_backlog();
  }
  groups_.switch_to(slice.groups);
  if (is_compared_with_free_running(slice.groups)) {
    const TimePoint before = context_.clock.now();
    context_.free_running.forget_readings();
    proxies_->read();
    proxies_->open_window();
    skew_at_window_start_ = 2 * (context_.clock.now() - before);  // the group's own first reading took about as long
  }
  return slice_ends_ + slack_;
}

void UnitCounter::sample_accounts(TimePoint now, bool all) {
  for (const CountedPort& port : ports_) {
    if (all || port.has_device) port.account->sample(now);
  }
}

void UnitCounter::sample(TimePoint now, sampling::SampleKind kind) {
  const bool all = kind != sampling::SampleKind::kSubSecond;
  if (!all && is_lone()) {
    if (read_into_backlog(true)) return;
    credit_backlog();
  } else {
    collect(kind == sampling::SampleKind::kFinal);
    if (!dead()) sample_accounts(now, all);
  }
  if (dead()) return;
  groups_.repair(now);
  if (update_demand(now)) end_slice_by(now + schedule::kCheck);
}

// On Xeon 6, a lone port has no free counter to guard against the peer traffic that it starts. The stack at the other
// end does notice that traffic, so this port is checked whenever any stack has seen some.
void UnitCounter::note_peers_elsewhere(TimePoint seen_at) {
  if (!is_lone() || !has_utilization()) return;
  const bool guards_both_ends = std::ranges::count(plan_.groups, Purpose::kPeerGuard, &PlannedGroup::purpose) != 1;
  if (guards_both_ends) return;
  ports_.front().peer_need.ask_for_checks(seen_at + schedule::kNeedLasts);
  if (const TimePoint now = context_.clock.now(); update_demand(now)) end_slice_by(now + schedule::kCheck);
}

void UnitCounter::report(TimePoint now, bool close_interval, Snapshot& snapshot) {
  const bool spoiled = spans_.is_spoiled(now);
  bool has_withheld = false;
  for (const CountedPort& port : ports_) {
    if (close_interval) port.account->close_interval(now);
    ChannelTraffic traffic =
        port.account->report(now, context_.always_counts_peers ? std::span<const Flow>(kFlows) : kHostFlows);
    traffic.port = port.port;
    const auto has_moved = [](const std::optional<FlowTraffic>& flow) { return flow && flow->bytes > 0; };
    if (!port.has_device && std::ranges::none_of(traffic.flows, has_moved)) continue;
    traffic.writes_are_unsettled = port.awaits_free_running_match;
    traffic.overruns_its_link = !spoiled && port.overruns.is_spoiled(now);
    const bool is_withheld = spoiled || traffic.overruns_its_link;
    has_withheld = has_withheld || is_withheld;
    if (proxies_ && port.has_device)
      traffic.write_assisted =
          port.account->estimator(kDmaWrite).proxy_state() != estimate::Calibration::State::kDistrusted;
    (is_withheld ? snapshot.withheld : snapshot.channels).push_back(std::move(traffic));
  }
  if (has_withheld) snapshot.problems.push_back(sampling::spoiled_counts(plan_.stack, "Intel PCM"));
}

}  // namespace pciemon::iio
