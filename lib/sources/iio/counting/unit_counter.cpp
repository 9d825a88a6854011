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
      if (event.is_guard && !is_peer_flow(event.flows.front())) abilities.guarded_parts |= event.parts;
    }
  }
  return abilities;
}

}  // namespace

UnitCounter::UnitCounter(UnitPlan plan, std::vector<sampling::OpenGroup> groups,
                         std::vector<estimate::FlowEstimator*> custom, const UnitContext& context)
    : plan_(std::move(plan)),
      context_(context),
      groups_(std::move(groups)),
      custom_(std::move(custom)),
      spans_(plan_, custom_, context.statistics),
      abilities_(abilities_of(plan_, context.always_counts_peers)),
      scheduler_(context.ticks, context.clock.now()) {}

void UnitCounter::assign(std::vector<CountedPort> ports) {
  const auto same_port = [](const CountedPort& a, const CountedPort& b) {
    return a.account == b.account && a.parts == b.parts;
  };
  if (std::ranges::equal(ports, ports_, same_port)) {
    for (std::size_t i = 0; i < ports.size(); ++i)
      ports_[i].account->measure_against(*(ports_[i].port = ports[i].port));
    return;
  }
  if (!ports_.empty()) collect();
  groups_.switch_to({});
  const TimePoint now = context_.clock.now();
  for (const CountedPort& port : ports) {
    port.account->measure_against(*port.port);
    if (std::ranges::count(ports_, port.account, &CountedPort::account) == 0) port.account->start(now);
  }
  ports_ = std::move(ports);
  const bool is_shared = ports_.size() > 1;
  if (is_shared) proxies_.emplace(context_.free_running, plan_.stack.unit, plan_.free_running.size());
  if (!is_shared || !proxies_->available()) proxies_.reset();
  abilities_.has_free_running = proxies_.has_value();
  scheduler_ = schedule::Scheduler(context_.ticks, now);
  slice_ends_ = now;
  advance(now);
}

void UnitCounter::count_iommu(bool wanted) {
  wanted = wanted && std::ranges::any_of(ports_, [](const CountedPort& port) { return !port.port->believed_empty; });
  for (std::size_t i = 0; i < plan_.groups.size(); ++i) {
    PlannedGroup& group = plan_.groups[i];
    if (!group.is_iommu || group.is_paused != wanted) continue;
    group.is_paused = !wanted;
    slice_ends_ = context_.clock.now();
    scheduler_ = schedule::Scheduler(context_.ticks, slice_ends_);
    if (wanted) custom_[i]->start(slice_ends_);
  }
}

bool UnitCounter::prepare_for_a_run(TimePoint asked_at) {
  if (ports_.size() <= 1) return true;
  const auto state = scheduler_.clear_the_way(asked_at, context_.clock.now());
  if (state == schedule::Scheduler::Way::kChecksAreDue) slice_ends_ = std::min(slice_ends_, asked_at);
  return state == schedule::Scheduler::Way::kClear;
}

bool UnitCounter::update_demand(TimePoint now) {
  bool changed = demand_.size() != ports_.size();
  demand_.resize(ports_.size());
  for (std::size_t i = 0; i < ports_.size(); ++i) {
    const schedule::PortDemand wanted = demand_of(ports_[i], abilities_, now);
    changed = std::exchange(demand_[i], wanted) != wanted || changed;
  }
  return changed;
}

// Only the group of a port's host flows counts the bytes of a flow that has a free-running proxy.
bool UnitCounter::is_compared_with_free_running(const schedule::GroupSet& groups) const {
  return proxies_ && !groups.empty() && plan_.groups[groups.front()].purpose == Purpose::kDmaAndMmio;
}

void UnitCounter::read(bool with_free_running, bool is_final) {
  const TimePoint before = context_.clock.now();
  const auto& counted = groups_.read();
  if (groups_.dead()) return;
  const TimePoint time = context_.clock.now();
  with_free_running = with_free_running && proxies_;
  if (with_free_running) proxies_->read();
  const Duration skew = with_free_running ? context_.clock.now() - before : Duration::zero();
  if (!spans_.credit({counted, time, with_free_running, std::max(skew_at_window_start_, skew), is_final}, ports_,
                     proxies_))
    groups_.reprogram();
  if (!with_free_running) return;
  proxies_->open_window();
  skew_at_window_start_ = skew;
}

void UnitCounter::collect(bool is_final) {
  // A reading that is compared with the byte counter's must be taken right after it.
  const bool needs_own_readings = is_compared_with_free_running(groups_.running());
  if (needs_own_readings) context_.free_running.forget_readings();
  read(true, is_final);
}

TimePoint UnitCounter::advance(TimePoint now) {
  if (now < slice_ends_) return slice_ends_;
  update_demand(now);
  const schedule::Slice slice = scheduler_.next(plan_, demand_, now);
  slice_ends_ = slice.until;
  if (slice.groups == groups_.running()) return slice_ends_;

  context_.free_running.forget_readings();
  read(is_compared_with_free_running(groups_.running()), false);
  groups_.switch_to(slice.groups);
  if (is_compared_with_free_running(slice.groups)) {
    const TimePoint before = context_.clock.now();
    context_.free_running.forget_readings();
    proxies_->read();
    proxies_->open_window();
    skew_at_window_start_ = 2 * (context_.clock.now() - before);  // the group's own first reading took about as long
  }
  return slice_ends_;
}

void UnitCounter::sample(TimePoint now, sampling::SampleKind kind) {
  const bool all = kind != sampling::SampleKind::kSubSecond;
  if (!all && ports_.size() == 1 && ports_.front().port->kind != PortKind::kRootPort) return;
  collect(kind == sampling::SampleKind::kFinal);
  if (dead()) return;
  for (const CountedPort& port : ports_) {
    if (all || !port.port->believed_empty) port.account->sample(now);
  }
  groups_.repair(now);
  if (update_demand(now)) slice_ends_ = std::min(slice_ends_, now + schedule::kCheck);
}

// On Xeon 6, no free counter can guard against the peer traffic that a lone port starts. Its other end is noticed.
void UnitCounter::note_peers_elsewhere(TimePoint seen_at) {
  const bool guards_both_ends = std::ranges::count(plan_.groups, Purpose::kPeerGuard, &PlannedGroup::purpose) != 1;
  if (guards_both_ends || ports_.size() != 1 || ports_.front().port->kind != PortKind::kRootPort) return;
  ports_.front().peer_need.ask_for_checks(seen_at + schedule::kNeedLasts);
}

void UnitCounter::report(TimePoint now, bool close_interval, Snapshot& snapshot) {
  const bool spoiled = spans_.is_spoiled(now);
  bool has_disbelieved = false;
  for (const CountedPort& port : ports_) {
    if (close_interval) port.account->close_interval(now);
    ChannelTraffic traffic =
        port.account->report(now, context_.always_counts_peers ? std::span<const Flow>(kFlows) : kHostFlows);
    traffic.port = port.port;
    const auto has_moved = [](const std::optional<FlowTraffic>& flow) { return flow && flow->bytes > 0; };
    if (port.port->believed_empty && std::ranges::none_of(traffic.flows, has_moved)) continue;
    traffic.writes_are_unsettled = port.awaits_free_running_match;
    traffic.overruns_its_link = !spoiled && port.overruns.is_spoiled(now);
    if (spoiled || traffic.overruns_its_link) traffic.disbelieve();
    has_disbelieved = has_disbelieved || !traffic.believable;
    if (proxies_ && !port.port->believed_empty)
      traffic.write_assisted =
          port.account->estimator(kDmaWrite).proxy_state() != estimate::Calibration::State::kDistrusted;
    snapshot.traffic.push_back(std::move(traffic));
  }
  if (has_disbelieved) snapshot.problems.push_back(sampling::spoiled_counts(plan_.stack, "Intel PCM"));
}

}  // namespace pciemon::iio
