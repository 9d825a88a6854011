#pragma once

#include <optional>

#include "model/progress.h"

namespace pciemon::estimate {

/// Turns observations with gaps between them into a total. A gap is filled at the mean of the rates on its two sides.
/// That is exact for steady traffic, and unbiased for any traffic as long as the gaps do not depend on it.
///
/// All time that it is told of is observed, filled, left out, or in the gap that is still open.
class Interpolator {
 public:
  /// A longer gap is left out: two short observations say nothing about the minute between them.
  static constexpr Duration kLongestGap = std::chrono::seconds(3);

  /// Time passed in which nothing was observed.
  void skip(Duration time) { gap_ += time; }
  /// Closes the open gap.
  void observe(Progress seen);
  /// The last rate held through the open gap, and then fell to zero.
  void stop();
  /// Gives up on the open gap, and forgets the rate before it.
  void leave_out_gap();

  /// The observed and filled amount, and the time that it stands for.
  [[nodiscard]] Progress total() const { return total_; }
  [[nodiscard]] Progress observed() const { return observed_; }
  [[nodiscard]] Duration left_out() const { return left_out_; }
  [[nodiscard]] Duration open_gap() const { return gap_; }
  [[nodiscard]] std::optional<double> last_rate() const { return last_rate_; }

 private:
  Progress total_;
  Progress observed_;
  Duration left_out_{};
  Duration gap_{};
  Progress too_short_for_a_rate_;
  std::optional<double> last_rate_;
};

/// The rate of a total between two looks at it. Observations do not end when a look falls, so the rate is taken over
/// the time that they stand for, and holds for a while if there is no new one.
class RateWindow {
 public:
  std::optional<double> advance(Progress total, TimePoint now);
  /// There is no rate until the total has moved on from here.
  void forget(Progress total) {
    mark_ = total;
    rate_.reset();
  }
  [[nodiscard]] std::optional<double> rate() const { return rate_; }

 private:
  Progress mark_;
  TimePoint marked_at_;
  std::optional<double> rate_;
};

}  // namespace pciemon::estimate
