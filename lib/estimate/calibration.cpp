#include "estimate/calibration.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace pciemon::estimate {
namespace {

using std::chrono::seconds;

constexpr double kTolerance = 0.1;
constexpr double kFading = 0.95;  // the weight that each comparison leaves to those before it
// Comparisons weigh as much as their bytes, so a heavy workload would set the scale long into a light one after it.
constexpr double kMuchLighter = 0.25;
constexpr double kComparisonsOfANewWorkload = 3.5;  // four, after fading; fewer may be the edges of bursts
constexpr double kNotableShareOfMmio = 0.02;
// A request of 4 bytes is a sixteenth of the documented 64. No proxy counts much less than the bytes.
constexpr double kLeastScale = 1.0 / 18;
constexpr double kGreatestScale = 1.25;
constexpr int kDoubtsToDisagree = 3;
constexpr double kComparisonsForAScale = 2.5;  // three, after fading
constexpr double kStandardErrorsToDepart = 3;
// The first reading after a sleep is slower than the others, which biases every comparison by a part of its skew.
constexpr double kBiasedShareOfSkew = 0.1;
// The first lie may be a change of workload. A proxy that lies again soon after is distrusted for four times as long.
constexpr Duration kShortestDistrust = seconds(2);
constexpr Duration kLongestDistrust = seconds(32);
constexpr Duration kLiesForgottenAfter = seconds(10);

}  // namespace

void Calibration::Sums::add(const Span& span, double proxy) {
  const double bytes = span.bytes.value().amount;
  const auto fade_in = [](double& sum, double value) { sum = kFading * sum + value; };
  fade_in(weight, 1);
  fade_in(b, bytes);
  fade_in(p, proxy);
  fade_in(bb, bytes * bytes);
  fade_in(bp, bytes * proxy);
  fade_in(pp, proxy * proxy);
  fade_in(skewed_bytes, span.bytes->rate() * to_seconds(span.skew));
  fade_in(mmio, span.mmio_bytes);
}

bool Calibration::Sums::clearly_depart_from(double scale) const {
  const double measured = b / p;
  const double residuals = std::max(bb - 2 * measured * bp + measured * measured * pp, 0.0);
  return std::abs(b - scale * p) > kStandardErrorsToDepart * std::sqrt(residuals) + kBiasedShareOfSkew * skewed_bytes;
}

// No document says whether a free-running counter includes MMIO, so the comparisons decide.
double Calibration::Sums::nearest_exact_scale() const { return p - b > mmio / 2 ? b / (b + mmio) : 1; }

// An exact scale has no noise, so it stays in use unless the comparisons clearly depart from it.
double Calibration::scale() const {
  if (!has_measured_scale()) return 1;
  const double measured = sums_.b / sums_.p;
  if (sums_.weight < kComparisonsForAScale) return state_ == State::kDistrusted ? measured : 1;
  const double exact = sums_.nearest_exact_scale();
  return sums_.clearly_depart_from(exact) ? measured : exact;
}

void Calibration::learn(const Span& span, double proxy) {
  const double bytes = span.bytes.value().amount;
  const bool is_much_lighter = bytes * sums_.weight < kMuchLighter * sums_.b;
  const bool has_other_share_of_mmio =
      has_measured_scale() && std::abs(span.mmio_bytes / bytes - sums_.mmio / sums_.b) > kNotableShareOfMmio;
  if (is_much_lighter || has_other_share_of_mmio) {
    new_workload_.add(span, proxy);
  } else {
    new_workload_ = {};
  }
  sums_.add(span, proxy);
  if (new_workload_.weight < kComparisonsOfANewWorkload) return;
  const bool mmio_differs =
      std::abs(new_workload_.nearest_exact_scale() - sums_.nearest_exact_scale()) > kNotableShareOfMmio;
  if (mmio_differs || new_workload_.clearly_depart_from(scale())) sums_ = std::exchange(new_workload_, {});
}

void Calibration::distrust(TimePoint now) {
  if (state_ != State::kDistrusted) {
    const bool lied_lately = now - distrusted_until_ < kLiesForgottenAfter;
    distrust_lasts_ = lied_lately ? std::min(4 * distrust_lasts_, kLongestDistrust) : kShortestDistrust;
  }
  state_ = State::kDistrusted;
  distrusted_until_ = now + distrust_lasts_;
  sums_ = new_workload_ = {};
  doubts_ = 0;
}

// The edge of a burst can fall between the two readings. That makes the proxy high as often as low, so a difference
// that an edge could explain counts only if it keeps its sign.
Calibration::Outcome Calibration::judge(double bytes, double predicted, double at_the_edges) {
  const double beyond_tolerance = std::abs(bytes - predicted) - kTolerance * std::max(bytes, predicted);
  if (beyond_tolerance <= 0) {
    doubts_ = 0;
    return Outcome::kAgrees;
  }
  doubts_ = predicted > bytes ? std::max(doubts_, 0) + 1 : std::min(doubts_, 0) - 1;
  return beyond_tolerance > at_the_edges || std::abs(doubts_) >= kDoubtsToDisagree ? Outcome::kDisagrees
                                                                                   : Outcome::kNoEvidence;
}

Calibration::Outcome Calibration::compare(const Span& span, double ceiling) {
  const Progress counted = span.bytes.value();
  const Duration window = span.proxy.value().time;
  // A rival or a late reading makes the two windows too different to compare.
  const Duration mismatch = span.skew + std::chrono::abs(window - counted.time);
  if (window <= Duration::zero() || 2 * mismatch > window) return Outcome::kNoEvidence;
  const double proxy = span.proxy->rate() * to_seconds(counted.time);
  const double predicted = scale() * proxy;
  if (std::max(counted.amount, predicted) < kBulkBytesPerSecond * to_seconds(counted.time)) return Outcome::kNoEvidence;

  const Outcome outcome = judge(counted.amount, predicted, ceiling * to_seconds(mismatch));
  if (outcome == Outcome::kDisagrees) distrust(span.end);
  if (counted.amount >= kLeastScale * proxy && counted.amount <= kGreatestScale * proxy) learn(span, proxy);
  if (outcome != Outcome::kAgrees) return outcome;
  const bool has_served_its_time = span.end >= distrusted_until_ && sums_.weight >= kComparisonsForAScale;
  if (state_ == State::kDocumented || has_served_its_time) state_ = State::kCalibrated;
  return Outcome::kAgrees;
}

}  // namespace pciemon::estimate
