#include "estimate/channel_account.h"

#include <algorithm>
#include <utility>

namespace pciemon::estimate {
namespace {

// On a loaded host, the kernel's time and count of one reading can lie a millisecond apart. Over less time than this,
// that could make a rate that never occurred. Samples that are configured to be shorter get the lower limit.
constexpr Duration kShortestPeak = std::chrono::milliseconds(40);
constexpr Duration kShortestPeakOfShortSamples = std::chrono::milliseconds(18);

// DMA is steady once it has gone on for this long, without a pause of this long.
constexpr Duration kSteadyDma = std::chrono::seconds(3);
constexpr Duration kPauseInDma = std::chrono::milliseconds(500);

}  // namespace

void ChannelAccount::start(TimePoint now) {
  for (FlowState& flow : flows_) flow.estimator.start(now);
  sampled_at_ = interval_start_ = now;
}

void ChannelAccount::measure_against(const Port& port) {
  ceiling_ = port.ceiling();
  usage_.measure_against(limits_of(port));
}

void ChannelAccount::note_dma(TimePoint now) {
  if (now - dma_until_ > kPauseInDma) dma_since_ = now;
  dma_until_ = now;
}

bool ChannelAccount::add(Flow flow, const Span& span) {
  FlowState& state = flows_.at(flow);
  const bool is_silent = span.bytes.value_or(span.proxy.value_or(Progress{})).amount == 0;
  if ((flow == kDmaRead || flow == kDmaWrite) && !is_silent) note_dma(span.end);
  // MMIO is sampled rarely, and goes with DMA. If both have fallen silent, the DMA says when that happened.
  const bool is_mmio_check = (flow == kMmioRead || flow == kMmioWrite) && span.bytes && !span.continues;
  if (is_mmio_check && is_silent && dma_until_ - dma_since_ > kSteadyDma && dma_until_ < span.end - span.length)
    state.estimator.stop_at(dma_until_);
  const auto unconfirmed_since = state.estimator.unconfirmed_since();
  const bool lied = state.estimator.add(span, ceiling_);
  if (lied && unconfirmed_since) {
    usage_.retract_peaks(flow == kDmaRead ? kToDevice : kFromDevice, *unconfirmed_since);
    state.seen_at_last_peak = state.estimator.seen_for_peaks();
  }
  if (span.unknowable) state.sample_rate.forget(state.estimator.uncorrected());
  return lied;
}

// A peak comes only from what a counter saw, never from a filled gap.
void ChannelAccount::sample_peaks(TimePoint now) {
  const Duration shortest = std::clamp(now - sampled_at_, kShortestPeakOfShortSamples, kShortestPeak);
  FlowValues rates;
  for (const Flow flow : kFlows) {
    FlowState& state = flows_.at(flow);
    const Progress seen = state.estimator.seen_for_peaks() - state.seen_at_last_peak;
    if (seen.time < shortest) continue;
    state.seen_at_last_peak = state.estimator.seen_for_peaks();
    rates.at(flow) = seen.rate();
  }
  const auto totals = direction_totals(rates);
  for (const Direction direction : kDirections) {
    if (const auto rate = totals.at(direction)) usage_.add_peak(now, direction, *rate);
  }
}

void ChannelAccount::sample(TimePoint now) {
  sample_peaks(now);
  FlowValues rates;
  for (const Flow flow : kFlows)
    rates.at(flow) = flows_.at(flow).sample_rate.advance(estimator(flow).uncorrected(), now);
  const Duration elapsed = now - std::exchange(sampled_at_, now);
  if (!rates[kDmaRead] || !rates[kDmaWrite]) return;
  // After a stall, one sample cannot speak for all the time that passed.
  usage_.add_sample(direction_totals(rates), elapsed > Interpolator::kLongestGap ? Duration::zero() : elapsed);
}

void ChannelAccount::close_interval(TimePoint now) {
  const Duration length = now - std::exchange(interval_start_, now);
  if (length <= Duration::zero()) return;
  for (FlowState& state : flows_) {
    state.interval_rate.advance(state.estimator.uncorrected(), now);
    const Duration seen = state.estimator.seen().time;
    state.coverage =
        std::min(1.0, to_seconds(seen - std::exchange(state.seen_before_interval, seen)) / to_seconds(length));
  }
}

ChannelTraffic ChannelAccount::report(TimePoint now, std::span<const Flow> always_counted) {
  ChannelTraffic traffic{usage_.report(now)};
  for (const Flow flow : kFlows) {
    FlowState& state = flows_.at(flow);
    FlowEstimator& total = state.estimator;
    total.expire_gap(now);
    if (total.bytes() == 0 && std::ranges::count(always_counted, flow) == 0) continue;
    traffic.flows.at(flow) = {.bytes = total.bytes(),
                              .estimate = total.estimate(now),
                              .bytes_per_second = state.interval_rate.rate(),
                              .observed = total.seen().time,
                              .planned = total.planned(),
                              .left_out = total.left_out(),
                              .coverage = state.coverage};
  }
  return traffic;
}

}  // namespace pciemon::estimate
