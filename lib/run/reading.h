#pragma once

#include "run/step.h"

namespace pciemon::run {

/// All that a run needs from a snapshot. It points into no machine, so the daemon can send it to `stat` and `record`.
struct Reading {
  TimePoint taken;
  TimePoint counting_since;
  std::string host;
  std::string processor;
  std::string rounding;  ///< See ProcessorInfo.
  bool simulated = false;
  std::string trouble;  ///< Why some or all ports are not counted.
  std::vector<analysis::Path> paths;
  std::vector<Fault> missing_devices;
  std::string why_devices_are_forgotten;
  Amounts totals;
  std::map<SeriesKey, double> ceilings;
  std::map<SeriesKey, std::vector<Peak>> peaks;
};

Reading take_reading(const Snapshot& snapshot, std::string host = {}, bool simulated = false);

/// Turns readings into steps. What a series gains while it is missing from the readings comes with its return.
class Stepper {
 public:
  explicit Stepper(Reading start);

  /// The reading must be later than the last one. The step across a restart of the daemon is empty.
  Step step_to(Reading reading);

  [[nodiscard]] const Reading& last() const { return last_; }
  [[nodiscard]] const Paths& paths() const { return paths_; }

 private:
  void follow_paths();

  Reading last_;
  Amounts marks_;
  Paths paths_;
};

}  // namespace pciemon::run
