#pragma once

#include "estimate/span.h"

namespace pciemon::estimate {

/// How far one proxy can be believed, and at what scale, from the spans in which the byte counter ran beside it.
///
/// With bytes b and proxy counts p, the measured scale is m = sum(b) / sum(p). The nearest exact scale e is used unless
///     |sum(b) - e sum(p)| > 3 sqrt(sum((b - m p)^2)) + sum(rate * skew) / 10
/// where the skew is the time between the two counters' readings. A comparison disagrees if it is 10 % off by more
/// than a burst could move in the skew, or 10 % off three times running with one sign.
class Calibration {
 public:
  enum class State {
    kDocumented,  ///< It has not been compared yet, and its documented scale is used.
    kCalibrated,
    kDistrusted,  ///< It has lied, and is not used until it has agreed for a while.
  };
  enum class Outcome { kNoEvidence, kAgrees, kDisagrees };

  /// `span` has both `bytes` and `proxy`. `ceiling` is the most that the link can carry in a second.
  Outcome compare(const Span& span, double ceiling);
  /// The proxy claims more than the link can carry, or has just disagreed.
  void distrust(TimePoint now);

  [[nodiscard]] State state() const { return state_; }
  /// True bytes for each byte of the proxy at its documented scale.
  [[nodiscard]] double scale() const;
  /// Whether a scale has been measured since the last disagreement.
  [[nodiscard]] bool has_measured_scale() const { return sums_.weight > 0; }

 private:
  /// Over the comparisons since the last disagreement, with older ones fading. b is bytes, and p the proxy.
  struct Sums {
    double weight = 0;
    double b = 0;
    double p = 0;
    double bb = 0;
    double bp = 0;
    double pp = 0;
    double skewed_bytes = 0;  ///< What moves in the skews, at the rate of their spans.
    double mmio = 0;

    void add(const Span& span, double proxy);
    /// 1, or what the scale is if the proxy includes the MMIO.
    [[nodiscard]] double nearest_exact_scale() const;
    [[nodiscard]] bool clearly_depart_from(double scale) const;
  };

  Outcome judge(double bytes, double predicted, double at_the_edges);
  void learn(const Span& span, double proxy);

  State state_ = State::kDocumented;
  Sums sums_;
  Sums new_workload_;  ///< The latest comparisons in a row that had far fewer bytes than those before, or another share
                       ///< of MMIO.
  /// Comparisons in a row that the edge of a burst could explain: positive if the proxy was high, negative if low.
  int doubts_ = 0;
  Duration distrust_lasts_{};
  TimePoint distrusted_until_;
};

}  // namespace pciemon::estimate
