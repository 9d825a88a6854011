#pragma once

#include <optional>

#include "model/snapshot.h"

namespace pciemon::sampling {

/// Turns the observations of one flow into a total that never steps back. A gap between two observations is filled at
/// the mean of their rates. That is exact for steady traffic, and unbiased for any traffic as long as the moments of
/// observation do not depend on it.
class Meter {
 public:
  /// A longer gap is left out: after a stall, two short observations say nothing about the minute between them.
  static constexpr Duration kLongestGap = std::chrono::seconds(2);

  /// Time passed in which the flow was not counted.
  void skip(Duration time) { gap_ += time; }
  /// The flow was due to be counted for this long, whether or not the kernel let it.
  void plan(Duration time) { planned_ += time; }
  /// `amount` moved in `running`, which closes the gap. `gap_amount` replaces the interpolation.
  void observe(double amount, Duration running, std::optional<double> gap_amount = std::nullopt);
  /// Leaves out the open gap, for a port that was gone.
  void interrupt();

  /// The rate of the last observation.
  [[nodiscard]] std::optional<double> last_rate() const { return last_rate_; }
  [[nodiscard]] Progress progress() const { return progress_; }
  [[nodiscard]] Duration gap() const { return gap_; }
  [[nodiscard]] Duration observed() const { return observed_; }
  [[nodiscard]] Duration planned() const { return planned_; }

 private:
  Progress progress_;
  Duration gap_{};
  Duration observed_{};
  Duration planned_{};
  std::optional<double> last_rate_;
};

/// The rate of a meter between two looks at it. Observations do not end when a look falls, so the rate is taken over
/// the time that they stand for, and holds while there is no new one.
class RateWindow {
 public:
  std::optional<double> advance(Progress now, TimePoint at);

 private:
  Progress mark_;
  TimePoint marked_at_;
  std::optional<double> rate_;
};

}  // namespace pciemon::sampling
