#pragma once

#include "estimate/calibration.h"
#include "estimate/interpolator.h"

namespace pciemon::estimate {

/// The total of one flow of one port, from spans of bytes, of a proxy, or of both.
///
/// When the proxy is caught lying, what was credited since it last agreed is replaced by an estimate from the byte
/// counter alone. So a lie that lasts does no more harm than having no proxy.
class FlowEstimator {
 public:
  /// Counting starts, or starts again after the port was away.
  void start(TimePoint now);
  /// Returns whether the proxy, which was in use, was caught lying. `ceiling` is the link's highest rate.
  bool add(const Span& span, double ceiling);
  /// Other evidence says that the flow stopped at this time. It has no effect unless that lies after the last span.
  void stop_at(TimePoint time);
  /// Leaves out a gap that has grown too long to be filled.
  void expire_gap(TimePoint now);

  /// It never steps back: bytes that were credited in error are held back from later ones.
  [[nodiscard]] double bytes() const { return bytes_; }
  /// The best figure up to `now`, with the open gap at the last rate. Unlike bytes(), it can fall.
  [[nodiscard]] Progress estimate(TimePoint now) const;
  /// For rates: the total without later corrections, which belong to an earlier time.
  [[nodiscard]] Progress uncorrected() const { return total_.total(); }
  /// Only what a counter saw, without the filled gaps.
  [[nodiscard]] Progress seen() const { return total_.observed(); }
  /// The same, with the time rounded up where it is uncertain, so that no rate from it is too high.
  [[nodiscard]] Progress seen_for_peaks() const { return {seen().amount, seen().time + uncertain_time_}; }
  [[nodiscard]] Duration planned() const { return planned_; }
  [[nodiscard]] Duration left_out() const { return total_.left_out(); }
  [[nodiscard]] Calibration::State proxy_state() const { return calibration_.state(); }
  /// Since when nothing has vouched for what the proxy said. Absent if it has said nothing since.
  [[nodiscard]] std::optional<TimePoint> unconfirmed_since() const;
  /// The flow is busy, but its comparisons have missed its bursts for so long that a lie could soon not be corrected.
  [[nodiscard]] bool is_comparison_overdue() const;

 private:
  /// What has happened since the proxy last agreed.
  struct Unconfirmed {
    TimePoint since;
    Progress total_before;
    Progress by_byte_counter{};
    double by_proxy = 0;
  };

  [[nodiscard]] Progress corrected_total() const { return total_.total() + Progress{correction_, {}}; }
  void confirm(TimePoint now);
  void correct_for_a_lie(Calibration::State state_in_use, double truth_over_claim);

  Interpolator total_;
  Calibration calibration_;
  TimePoint covered_until_;
  Duration uncertain_time_{};
  Duration planned_{};
  Unconfirmed unconfirmed_;
  Progress confirmed_lately_;  ///< Older stretches fade.
  double correction_ = 0;
  double bytes_ = 0;
};

}  // namespace pciemon::estimate
