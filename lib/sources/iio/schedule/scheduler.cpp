#include "iio/schedule/scheduler.h"

#include <algorithm>
#include <utility>

#include "iio/schedule/tuning.h"

namespace pciemon::schedule {

// The noise of single ticks averages out over a round of eight turns, so a pace that lasts several ticks varies too.
TimePoint Ticks::after(TimePoint now) {
  if (now < next_) return next_;
  std::uniform_real_distribution<double> signed_unit(-1, 1);
  if (std::bernoulli_distribution(1.0 / 8)(random_)) pace_ = 1 + drift_ * signed_unit(random_);
  return next_ = now + from_seconds(to_seconds(mean_) * pace_ * (1 + spread_ * signed_unit(random_)));
}

SharedTicks::SharedTicks(Duration turn, std::uint64_t seed)
    : cycles(kCycle, 0.15, 0, seed), turns(turn, 0.4, 0.3, ~seed) {}

Scheduler::Scheduler(SharedTicks& ticks, TimePoint start)
    : ticks_(&ticks), cycle_began_(start), cycle_ends_(start + kFirstCycle) {}

Scheduler::Way Scheduler::clear_the_way(TimePoint asked_at, TimePoint now) {
  if (now < clear_from_) return Way::kChecksAreRunning;
  const bool is_fresh = cycle_began_ + kLongestCycle >= asked_at + kClearRun;
  cycle_ends_ = is_fresh ? cycle_began_ + kLongestCycle : asked_at;
  return is_fresh ? Way::kClear : Way::kChecksAreDue;
}

Slice Scheduler::next(const UnitPlan& plan, const Demand& demand, TimePoint now) {
  // A cycle does not end before its checks are done, or under repeated stalls the last of them would never run.
  if (now >= cycle_ends_ && !has_checks_to_do()) {
    cycle_began_ = now;
    cycle_ends_ = ticks_->cycles.after(now);
    cycle_ = plan_cycle(plan, demand, ++cycle_number_);
    checks_done_ = 0;
    has_new_demand_ = false;
  }
  if (std::exchange(has_new_demand_, false)) {
    Cycle wanted = plan_cycle(plan, demand, cycle_number_);
    // What the guard has just found cannot be given to a port, so each is checked in its place.
    const bool guard_has_just_run = clear_from_ == TimePoint::max();
    if (guard_has_just_run && wanted.checks_on_waking.empty())
      std::ranges::copy(std::exchange(cycle_.checks_on_waking, {}), std::back_inserter(cycle_.checks));
    cycle_.round = std::move(wanted.round);
    cycle_.is_followed_by_checks = wanted.is_followed_by_checks;
    cycle_.is_like_all_others = wanted.is_like_all_others;
  }
  if (has_checks_to_do()) {
    clear_from_ = TimePoint::max();
    return {cycle_.checks[checks_done_++], now + kCheck};
  }
  clear_from_ = std::min(clear_from_, now + kCheck);
  if (cycle_.round.size() == 1 && cycle_.is_like_all_others) return {cycle_.round.front(), TimePoint::max()};
  if (cycle_.round.size() == 1)
    return {cycle_.round.front(), cycle_ends_,
            cycle_.is_followed_by_checks ? Duration::zero() : kLongestWaitForAWakeUp};
  const auto turn_at = [&](std::size_t index) -> const GroupSet& { return cycle_.round[index % cycle_.round.size()]; };
  const auto is_watch = [&](const GroupSet& turn) { return plan.groups[turn.front()].purpose == Purpose::kReadWatch; };
  const GroupSet& turn = turn_at(turns_done_++);
  const TimePoint tick = ticks_->turns.after(now);
  const bool is_brief = !is_watch(turn) && is_watch(turn_at(turns_done_));
  return {turn, is_brief ? now + (tick - now) / kBriefTurnsInATick : tick};
}

}  // namespace pciemon::schedule
