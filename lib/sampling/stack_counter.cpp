#include "sampling/stack_counter.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "host/log.h"
#include "iio/encoding.h"
#include "sampling/event_counter.h"

namespace pciemon::sampling {
namespace {

using std::chrono::seconds;

// A tool that clears the control registers leaves a group that counts nothing and reports no error. Programming a
// silent group again loses nothing, so it is done this often.
constexpr Duration kLongestSilence = seconds(5);
// Traffic is smooth while no two observations in a row differ by more than this.
constexpr double kSmoothChange = 0.1;
constexpr double kNegligibleRate = 10e6;
constexpr Duration kRepairInterval = seconds(1);
constexpr Duration kComplaintInterval = seconds(600);

}  // namespace

StackCounter::StackCounter(StackId id, StackGroups groups, std::vector<Meter*> custom_meters, const Clock& clock,
                           Statistics& statistics)
    : id_(id), groups_(std::move(groups)), clock_(clock), statistics_(statistics) {
  custom_targets_.resize(custom_meters.size());
  std::ranges::transform(custom_meters, custom_targets_.begin(), [](Meter* meter) {
    return Target{meter, 1, kMostEventsPerSecond, {}};
  });
}

bool StackCounter::assign(const std::vector<Seat>& seats) {
  const bool shared = seats.size() > 1;
  const bool possible = !shared || !groups_.parts.empty();
  const bool same =
      !slots_.empty() && std::ranges::equal(seats, channels_, [&](const Seat& seat, const Channel& channel) {
        return seat.account == channel.seat.account && (!shared || seat.port->part == channel.part);
      });
  if (!same) {
    stop();
    channels_.assign(possible ? seats.size() : 0, {});
  }
  for (std::size_t index = 0; index < channels_.size(); ++index) {
    Channel& channel = channels_[index];
    channel.seat = seats[index];
    channel.seat.account->measure_against(*channel.seat.port);
    channel.part = shared ? channel.seat.port->part : std::nullopt;
    for (const Flow flow : kFlows) {
      Target& target = channel.targets.at(flow);
      target = {&channel.seat.account->meter(flow), iio::kBytesPerCount, channel.seat.port->ceiling(),
                target.accounted_until};
    }
  }
  if (!same) start();
  return possible;
}

void StackCounter::build_slots() {
  const auto groups_of = [&](const Channel& channel) -> PartGroups& {
    return channel.part ? groups_.parts.at(static_cast<std::size_t>(*channel.part)) : groups_.whole;
  };
  const auto add_slot = [&](OpenGroup& group, std::initializer_list<Channel*> owners, std::span<const Flow> flows) {
    Slot& slot = slots_.emplace_back(Slot{&group});
    for (Channel* owner : owners) {
      for (const Flow flow : flows) slot.targets.at(slot.events++) = &owner->targets.at(flow);
    }
  };
  for (Channel& channel : channels_) {
    add_slot(groups_of(channel).host, {&channel}, kHostFlows);
    if (auto& signal = groups_of(channel).signal) {
      channel.signal = &*signal;
      slots_.back().assisted = &channel;
    }
  }
  for (Channel& channel : channels_) {
    if (auto& peer = groups_of(channel).peer) add_slot(*peer, {&channel}, kPeerFlows);
  }
  for (std::size_t i = 0; i < custom_targets_.size(); ++i)
    slots_.push_back({&groups_.custom[i], {&custom_targets_[i]}, 1});
  extras_ = slots_.size() - channels_.size();
  for (PairGroup& pair : groups_.pairs) {
    const auto first = std::ranges::find(channels_, pair.parts[0], &Channel::part);
    const auto second = std::ranges::find(channels_, pair.parts[1], &Channel::part);
    if (first == channels_.end() || second == channels_.end()) continue;
    first->partner = second - channels_.begin();
    second->partner = first - channels_.begin();
    first->pair_slot = second->pair_slot = slots_.size();
    add_slot(pair.reads, {&*first, &*second}, kPairFlows);
  }
}

void StackCounter::start() {
  build_slots();
  if (slots_.empty()) return;
  for (Channel& channel : channels_) {
    if (channel.signal == nullptr) continue;
    channel.signal->enable();
    channel.signal->take();
  }
  const TimePoint now = clock_.now();
  for (Slot& slot : slots_) {
    for (Target* target : std::span(slot.targets).first(slot.events)) {
      target->meter->interrupt();
      target->accounted_until = now;
    }
  }
  begin_turn(next_slot());
}

void StackCounter::stop() {
  if (current_ != nullptr) end_turn();
  for (Channel& channel : channels_) {
    if (channel.signal != nullptr) channel.signal->disable();
  }
  slots_.clear();
  round_.clear();
  next_turn_ = 0;
}

StackCounter::Slot& StackCounter::next_slot() {
  if (next_turn_ == round_.size()) {
    const TimePoint now = clock_.now();
    std::vector<Contender> contenders;
    contenders.reserve(channels_.size());
    for (const Channel& channel : channels_) {
      const Account& account = *channel.seat.account;
      const bool can_pair =
          channel.signal != nullptr && channel.assist.spares_turns() && !account.moves_data_by_mmio(now);
      contenders.push_back({account.active(now), can_pair, channel.partner});
    }
    round_ = plan_round(contenders, extras_, rounds_++);
    next_turn_ = 0;
  }
  const Turn& turn = round_[next_turn_++];
  ticks_left_ = turn.ticks;
  if (turn.kind == Turn::Kind::kPairReads) return slots_[channels_[turn.index].pair_slot];
  return slots_[turn.kind == Turn::Kind::kExtra ? channels_.size() + turn.index : turn.index];
}

void StackCounter::tick() {
  if (!rotates() || --ticks_left_ > 0) return;
  Slot& next = next_slot();
  end_turn();
  begin_turn(next);
}

// A turn takes eight register accesses for the unit, and five for each event. Cheaper turns are shorter, which spends
// the same budget on finer sampling.
double StackCounter::turn_scale(TimePoint now) const {
  const double cost = (8.0 + 5.0 * static_cast<double>(current_->events)) / (8 + 5 * kHostFlows.size());
  return bursty_.at(now) ? cost : cost * relaxation(round_.size());
}

// The kernel starts a group's clock before it programs the counters, which would make every short turn read low.
// So a turn is counted from a first reading, which also discards what the group counted if CPU hotplug let it run.
void StackCounter::begin_turn(Slot& slot) {
  slot.group->enable();
  dead_ = !slot.group->take() || dead_;
  if (slot.assisted != nullptr) {
    read_signal(*slot.assisted);
    slot.assisted->assist.begin_turn();
  }
  current_ = &slot;
}

// Reading after disabling costs no register access and no interrupt on the counters' CPU.
void StackCounter::end_turn() {
  if (current_->assisted != nullptr) read_signal(*current_->assisted);
  current_->group->disable();
  credit(*current_, rotates() ? std::optional(clock_.now()) : std::nullopt);
  current_ = nullptr;
}

void StackCounter::read_signal(Channel& channel) {
  const auto reading = channel.signal->take();
  if (!reading) return;  // the programmable group went with it, and reports that
  channel.signal_total.amount += static_cast<double>(reading->counts[0]);
  channel.signal_total.time += reading->enabled;
  channel.assist.sample(channel.signal_total);
}

// Whoever rewrote one register probably rewrote the others, so one impossible count spoils the whole reading.
bool StackCounter::reject_impossible(const Slot& slot, const perf::Reading& reading) {
  bool possible = true;
  for (std::size_t i = 0; i < slot.events; ++i) {
    const Target& target = *slot.targets.at(i);
    possible &= is_possible(static_cast<double>(reading.counts[i]) * target.per_count, reading.running, target.ceiling);
  }
  if (possible) return false;
  ++statistics_.impossible_counts;
  needs_reprogramming_ = true;
  if (const TimePoint now = clock_.now(); now >= next_complaint_) {
    next_complaint_ = now + kComplaintInterval;
    log::warning(
        fmt::format("dropped a count of {} that its link cannot carry; stop any tool that writes the counter "
                    "registers directly, such as Intel PCM, and check the mapping",
                    to_string(id_)));
  }
  return true;
}

void StackCounter::observe(Meter& meter, double amount, Duration running) {
  const auto before = meter.last_rate();
  meter.observe(amount, running);
  const auto after = meter.last_rate();
  if (before && after && std::abs(*after - *before) > kSmoothChange * std::max(*before, *after) + kNegligibleRate) {
    bursty_.note(clock_.now());
  }
}

void StackCounter::observe_writes(Channel& channel, double bytes, Duration running) {
  const unsigned before = channel.assist.disagreements();
  const auto verdict = channel.assist.end_turn(bytes, running);
  if (channel.assist.disagreements() != before) {
    ++statistics_.assist_disagreements;
    (before == 0 ? log::info : log::debug)(fmt::format(
        "the free-running counter of {} disagrees with its DMA writes; until they agree, the writes are estimated "
        "from their turns alone",
        channel.seat.port->id));
  }
  const Target& writes = channel.targets[kDmaWrite];
  if (verdict.keep_gap_open) {
    writes.meter->skip(running);
  } else if (verdict.gap_bytes && is_possible(*verdict.gap_bytes, writes.meter->gap(), writes.ceiling)) {
    writes.meter->observe(bytes, running, verdict.gap_bytes);
  } else {
    observe(*writes.meter, bytes, running);
  }
}

// A group that is always on is timed by the kernel alone. Our clock would add its jitter to an exact count.
void StackCounter::credit(Slot& slot, std::optional<TimePoint> turn_end) {
  const auto reading = slot.group->take();
  if (!reading) {
    dead_ = true;
    return;
  }
  const Duration running = reject_impossible(slot, *reading) ? Duration::zero() : reading->running;
  contended_ |= reading->running < reading->enabled;
  silent_for_ = reading->counts == decltype(reading->counts){} ? silent_for_ + reading->enabled : Duration::zero();
  for (std::size_t i = 0; i < slot.events; ++i) {
    Target& target = *slot.targets.at(i);
    const Duration elapsed = turn_end ? *turn_end - std::exchange(target.accounted_until, *turn_end) : reading->enabled;
    const double amount = static_cast<double>(reading->counts[i]) * target.per_count;
    target.meter->plan(reading->enabled);
    target.meter->skip(elapsed - running);
    if (slot.assisted != nullptr && kHostFlows.at(i) == kDmaWrite) {
      observe_writes(*slot.assisted, amount, running);
    } else {
      observe(*target.meter, amount, running);
    }
  }
}

void StackCounter::repair(TimePoint now) {
  // When the kernel moves events off a CPU that goes offline, it enables them all, and they crowd each other out.
  if (now >= next_repair_ && std::exchange(contended_, false)) {
    next_repair_ = now + kRepairInterval;
    groups_.for_each_programmable([&](OpenGroup& group) {
      if (&group != current_->group) group.disable();
    });
  }
  if (!rotates() && (needs_reprogramming_ || silent_for_ >= kLongestSilence)) {
    current_->group->disable();
    current_->group->enable();
    needs_reprogramming_ = false;
    silent_for_ = {};
  }
}

void StackCounter::sample(TimePoint now, bool all) {
  if (current_ == nullptr) return;
  if (!rotates()) {
    if (!all && (channels_.empty() || channels_.front().seat.port->kind != PortKind::kRootPort)) return;
    credit(*current_, std::nullopt);
  }
  for (Channel& channel : channels_) {
    if (channel.signal != nullptr) read_signal(channel);
    if (channel.assist.wants_turn()) {
      const auto index = static_cast<std::size_t>(&channel - channels_.data());
      round_.insert(round_.begin() + static_cast<std::ptrdiff_t>(next_turn_), {Turn::Kind::kAllFlows, index, 1});
      ticks_left_ = 1;
    }
    channel.seat.account->sample(now, channel.assist.unconfirmed().value_or(Progress{}));
  }
  repair(now);
}

Progress StackCounter::pending(const Channel& channel, Flow flow, TimePoint now) {
  if (const auto signal = channel.assist.unconfirmed(); flow == kDmaWrite && channel.signal != nullptr && signal)
    return *signal;
  const Target& target = channel.targets.at(flow);
  const Duration gap = std::max(now - target.accounted_until + target.meter->gap(), Duration::zero());
  const auto rate = target.meter->last_rate();
  return rate && gap <= Meter::kLongestGap ? Progress{*rate * to_seconds(gap), gap} : Progress{};
}

void StackCounter::report(TimePoint now, std::vector<PortTraffic>& traffic) {
  for (Channel& channel : channels_) {
    traffic.push_back(channel.seat.account->report(*channel.seat.port, now, groups_.whole.peer.has_value()));
    for (const Flow flow : kFlows) {
      if (auto& reported = traffic.back().flows.at(flow); reported && rotates())
        reported->estimate = reported->estimate + pending(channel, flow, now);
    }
    if (channel.signal != nullptr) traffic.back().write_assisted = channel.assist.trusted();
  }
}

}  // namespace pciemon::sampling
