#pragma once

#include <deque>

#include "model/rates.h"

namespace pciemon::estimate {

/// Turns samples of a link's rates into its histogram, its busy time and its peaks of about the last minute.
class UsageAccount {
 public:
  void measure_against(const Limits& limits);

  /// Adds a sample, `weight` times, to the histogram. For the time `watched`, it says whether the link was busy.
  void add_sample(const DirectionValues& rates, Duration watched, std::uint64_t weight = 1);

  void add_peak(TimePoint now, Direction direction, double bytes_per_second);

  /// Forgets the peaks from this time on, because the proxy behind them turned out to lie.
  void retract_peaks(Direction direction, TimePoint since);

  Usage report(TimePoint now);

 private:
  /// The highest samples of one second, or of its part before a report. The rate is kept beside its share of the
  /// capacity, which may be another by the time that the peak is read.
  struct Second {
    TimePoint start;
    double bytes_per_second = 0;
    std::optional<double> utilization;
    bool is_reported = false;
  };

  Limits limits_;
  Usage usage_;
  PerDirection<std::deque<Second>> seconds_;
  Duration busy_without_pause_{};
};

}  // namespace pciemon::estimate
