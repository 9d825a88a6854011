#include "estimate/flow_estimator.h"

#include <algorithm>
#include <cmath>

namespace pciemon::estimate {
namespace {

using State = Calibration::State;

// A lie that is found now says little about what the proxy counted longer ago than this.
constexpr Duration kLongestCorrection = std::chrono::seconds(30);

// The byte counter may have had only a few short checks since the proxy last agreed. So the confirmed rate of about the
// last ten seconds goes into its estimate, with the weight of a tenth of a second of counting.
constexpr double kConfirmedMemorySeconds = 10;
constexpr Duration kWeightOfConfirmedRate = std::chrono::milliseconds(100);
// Beside a rival, the kernel swaps the groups on a timer, and on a loaded host a swap's time can be off by this much.
constexpr Duration kTimeErrorBesideARival = std::chrono::milliseconds(1);

}  // namespace

void FlowEstimator::start(TimePoint now) {
  total_.leave_out_gap();
  covered_until_ = now;
  confirm(now);
}

void FlowEstimator::confirm(TimePoint now) {
  const Progress stretch = corrected_total() - unconfirmed_.total_before;
  const double fading = std::exp(-to_seconds(stretch.time) / kConfirmedMemorySeconds);
  confirmed_lately_ =
      stretch + Progress{fading * confirmed_lately_.amount, from_seconds(fading * to_seconds(confirmed_lately_.time))};
  unconfirmed_ = {now, corrected_total()};
}

void FlowEstimator::correct_for_a_lie(State state_in_use, double truth_over_claim) {
  // The documented scale was a guess, and the first measurement replaces it from the start.
  if (state_in_use == State::kDocumented && calibration_.has_measured_scale()) {
    correction_ += unconfirmed_.by_proxy * (calibration_.scale() - 1);
    return;
  }
  Progress evidence = unconfirmed_.by_byte_counter;
  if (confirmed_lately_.time > Duration::zero())
    evidence =
        evidence + Progress{confirmed_lately_.rate() * to_seconds(kWeightOfConfirmedRate), kWeightOfConfirmedRate};
  if (evidence.time <= Duration::zero()) return;
  const Progress credited = corrected_total() - unconfirmed_.total_before;
  const double difference = evidence.rate() * to_seconds(credited.time) - credited.amount;
  // The byte counter's own estimate is noisy, so it may move the total only in the way that the lie suggests.
  correction_ += truth_over_claim > 1 ? std::max(difference, 0.0)
                                      : std::clamp(difference, unconfirmed_.by_proxy * (truth_over_claim - 1), 0.0);
}

bool FlowEstimator::add(const Span& span, double ceiling) {
  const Duration length = span.continues ? span.length : span.end - covered_until_;
  covered_until_ = span.end;
  const State state_before = calibration_.state();
  const double scale_before = span.bytes && span.proxy ? calibration_.scale() : 1;
  auto outcome = Calibration::Outcome::kNoEvidence;
  if (span.bytes && span.proxy) outcome = calibration_.compare(span, ceiling);
  if (span.bytes) unconfirmed_.by_byte_counter = unconfirmed_.by_byte_counter + *span.bytes;

  // The proxy stands in where the byte counter did not run, or a rival took most of its time.
  std::optional<Progress> seen = span.bytes;
  if (span.proxy && calibration_.state() != State::kDistrusted &&
      (!span.bytes || 3 * span.bytes->time < 2 * span.proxy->time)) {
    const Progress by_proxy{calibration_.scale() * span.proxy->amount, span.proxy->time};
    if (is_possible(by_proxy, ceiling)) {
      seen = by_proxy;
      unconfirmed_.by_proxy += by_proxy.amount;
    } else {
      calibration_.distrust(span.end);
      outcome = Calibration::Outcome::kDisagrees;
    }
  }
  if (span.bytes || seen || span.unknowable) planned_ += span.length;
  if (seen && seen->time > Duration::zero() && 10 * seen->time < 9 * span.length)
    uncertain_time_ += kTimeErrorBesideARival;
  total_.skip(length - seen.value_or(Progress{}).time);
  if (seen) total_.observe(*seen);
  if (span.unknowable) total_.leave_out_gap();

  const bool caught_lying = outcome == Calibration::Outcome::kDisagrees && state_before != State::kDistrusted;
  if (caught_lying)
    correct_for_a_lie(state_before,
                      span.bytes ? span.bytes->amount / std::max(scale_before * span.proxy->amount, 1.0) : 0);
  if (outcome != Calibration::Outcome::kNoEvidence || span.end - unconfirmed_.since > kLongestCorrection)
    confirm(span.end);
  bytes_ = std::max(bytes_, corrected_total().amount);
  return caught_lying;
}

void FlowEstimator::stop_at(TimePoint time) {
  if (time <= covered_until_) return;
  total_.skip(time - covered_until_);
  total_.stop();
  covered_until_ = time;
}

void FlowEstimator::expire_gap(TimePoint now) {
  if (total_.open_gap() + (now - covered_until_) <= Interpolator::kLongestGap) return;
  total_.skip(now - covered_until_);
  total_.leave_out_gap();
  covered_until_ = now;
}

Progress FlowEstimator::estimate(TimePoint now) const {
  const Progress total = corrected_total();
  const Duration gap = total_.open_gap() + (now - covered_until_);
  const auto rate = total_.last_rate();
  return rate && gap > Duration::zero() && gap <= Interpolator::kLongestGap
             ? total + Progress{*rate * to_seconds(gap), gap}
             : total;
}

bool FlowEstimator::is_comparison_overdue() const {
  const Progress counted = unconfirmed_.by_byte_counter;
  return covered_until_ - unconfirmed_.since > kLongestCorrection / 2 &&
         counted.amount > kBulkBytesPerSecond * to_seconds(counted.time);
}

std::optional<TimePoint> FlowEstimator::unconfirmed_since() const {
  return unconfirmed_.by_proxy > 0 ? std::optional(unconfirmed_.since) : std::nullopt;
}

}  // namespace pciemon::estimate
