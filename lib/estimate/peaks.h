#pragma once

#include <deque>
#include <optional>

#include "model/snapshot.h"

namespace pciemon::estimate {

/// The highest samples of about the last minute, in one direction of one port.
class Peaks {
 public:
  /// The rate is kept beside its share of the capacity, which may be another by the time that the peak is read.
  void add(TimePoint now, double bytes_per_second, std::optional<double> utilization);
  /// Forgets the samples from this time on, because the proxy behind them turned out to lie.
  void retract_since(TimePoint time);
  /// Sets the two peaks of `into`.
  void report(TimePoint now, Utilization& into);

  /// The highest rate since an earlier call, which was made at `since`.
  std::optional<double> cut_and_report_since(TimePoint since);

 private:
  /// The highest samples of one second, or of its part before a cut.
  struct Second {
    TimePoint start;
    double bytes_per_second = 0;
    std::optional<double> utilization;
    bool is_cut = false;
  };

  void forget_old(TimePoint now);

  std::deque<Second> seconds_;
};

}  // namespace pciemon::estimate
