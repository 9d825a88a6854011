#include "fabric/complex_counter.h"

#include <algorithm>

namespace pciemon::fabric {
namespace {

// The shortest packet takes 20 bytes of its link, and fills a beat of 64.
constexpr double kMostRounding = 3.2;

// This function is there also while the second socket's CPUs are offline.
constexpr pci::Address kFabricOfSecondSocket{{0, 0}, 0x19, 0};

DmaEvents remote_events() { return {{Memory::kRemote}}; }

sampling::OpenGroup open(perf::Perf& perf, const Machine& machine, const Stack& stack, const DmaEvents& events,
                         Statistics& statistics) {
  const perf::Pmu& pmu = fabric_of(machine).pmu;
  return {perf.open(pmu, stack.cpu, events.encode(pmu, stack.id.unit), perf::Priority::kShared), statistics};
}

}  // namespace

ComplexCounter::ComplexCounter(perf::Perf& perf, const Machine& machine, const Stack& stack,
                               estimate::FlowEstimator& remote_dma, Statistics& statistics)
    : events_(DmaEvents::for_all_dma(*fabric_of(machine).generation)),
      group_(open(perf, machine, stack, events_, statistics)),
      has_another_socket_(machine.tree.contains(kFabricOfSecondSocket)),
      remote_dma_(remote_dma),
      statistics_(statistics) {
  if (has_another_socket_ && fabric_of(machine).generation->counts_both)
    borrowing_group_ = open(perf, machine, stack, remote_events(), statistics);
  group_.enable();
}

void ComplexCounter::assign(const Machine& machine, const Stack& stack, estimate::ChannelAccount& account,
                            TimePoint now) {
  port_ = &machine.ports[stack.ports.front()];
  const bool has_more_than_its_link = std::ranges::count(machine.ports, port_->id, &Port::counted_in) > 0;
  most_bytes_per_second_ = port_->trust == Trust::kConfirmed || has_more_than_its_link
                               ? kMostBytesPerSecondOfAnyPort
                               : kMostRounding * port_->ceiling();
  account.measure_against(*port_);
  // When the kernel moves events to another CPU, it enables them all.
  if (role_ == Role::kLender) group_.disable();
  if (role_ != Role::kBorrower && borrowing_group_) borrowing_group_->disable();
  if (account_ == &account) return;

  if (account_ != nullptr) collect(now);
  account_ = &account;
  account.start(now);
  remote_dma_.start(now);
  overruns_ = {};
}

void ComplexCounter::take_role(Role role, TimePoint now) {
  if (role == role_ || !borrowing_group_) return;
  collect(now);
  if (role_ == Role::kBorrower) borrowing_group_->disable();
  if (role_ == Role::kLender) group_.enable();
  role_ = role;
  if (role_ == Role::kLender) group_.disable();
  if (role_ == Role::kBorrower) {
    remote_dma_.start(now);
    borrowing_group_->enable();
  }
}

// A reading with an impossible count is taken for one in which the counters did not run.
std::optional<perf::GroupCounts> ComplexCounter::take(sampling::OpenGroup& group, const DmaEvents& of, TimePoint now) {
  const auto reading = is_dead_ ? std::nullopt : group.take();
  is_dead_ = !reading;
  const auto is_possible = [&](Flow flow) {
    return estimate::is_possible(of.bytes_of(*reading, flow), kMostBytesPerSecondOfAnyPort);
  };
  if (!reading || std::ranges::all_of(kCountedFlows, is_possible)) return reading;
  ++statistics_.impossible_counts;
  health_.note_impossible_count(now);
  group.disable();  // which has the kernel program the registers again
  group.enable();
  return perf::GroupCounts{reading->enabled};
}

estimate::Span ComplexCounter::span_of(const perf::GroupCounts& reading, std::optional<Progress> bytes,
                                       TimePoint now) const {
  if (health_.is_spoiled(now)) return {.end = now, .length = reading.enabled, .continues = true, .unknowable = true};
  return {now, reading.enabled, true, bytes};
}

void ComplexCounter::collect(TimePoint now) {
  if (role_ == Role::kLender) {
    for (const Flow flow : kCountedFlows) account_->add(flow, {.end = now, .unknowable = true});
    return;
  }
  const auto reading = take(group_, events_, now);
  if (!reading) return;
  for (const Flow flow : kCountedFlows) {
    const Progress bytes = events_.bytes_of(*reading, flow);
    if (!estimate::is_possible(bytes, most_bytes_per_second_)) overruns_.note_impossible_count(now);
    account_->add(flow, span_of(*reading, bytes, now));
  }
  if (const auto remote = events_.remote_bytes_of(*reading))
    remote_dma_.add(span_of(*reading, remote, now), kMostBytesPerSecondOfAnyPort);
  if (role_ != Role::kBorrower) return;
  if (const auto borrowed = take(borrowing_group_.value(), remote_events(), now))
    remote_dma_.add(span_of(*borrowed, remote_events().remote_bytes_of(*borrowed), now), kMostBytesPerSecondOfAnyPort);
}

void ComplexCounter::sample(TimePoint now) {
  collect(now);
  if (!is_dead_) account_->sample(now);
}

bool ComplexCounter::is_unused() const {
  const auto has_moved = [&](Flow flow) { return account_->estimator(flow).bytes() > 0; };
  return port_->believed_empty && std::ranges::none_of(kCountedFlows, has_moved);
}

void ComplexCounter::report(TimePoint now, bool close_interval, Snapshot& snapshot) {
  if (is_dead_) return;
  if (close_interval) account_->close_interval(now);
  ChannelTraffic traffic = account_->report(now, kCountedFlows);
  if (is_unused()) return;

  const StackId& complex = port_->stack.value();
  traffic.port = port_;
  traffic.overruns_its_link = !health_.is_spoiled(now) && overruns_.is_spoiled(now);
  if (health_.is_spoiled(now) || traffic.overruns_its_link) {
    snapshot.problems.push_back(sampling::spoiled_counts(complex, "AMD uProf"));
    return snapshot.withheld.push_back(std::move(traffic));
  }
  if (has_another_socket_ && (!borrowing_group_ || role_ == Role::kBorrower)) {
    snapshot.host.push_back({.figure = kRemoteDma,
                             .socket = complex.die.socket,
                             .stack = complex,
                             .progress = remote_dma_.uncorrected(),
                             .observed = remote_dma_.seen().time,
                             .is_continuous = !borrowing_group_});
  }
  snapshot.channels.push_back(std::move(traffic));
}

}  // namespace pciemon::fabric
