#pragma once

#include <map>
#include <vector>

#include "estimate/flow_estimator.h"
#include "iio/uncore.h"
#include "sampling/open_group.h"
#include "sampling/settings.h"

/// Uncore events beside the PCIe flows: UPI, and those that the configuration asks for.
namespace pciemon::sampling {

/// No uncore event adds more than a few thousand to its counter in a cycle.
inline constexpr double kMostEventsPerSecond = 1e13;

/// One event on one unit of one die.
struct EventSource {
  std::string name;  ///< Empty for the built-in UPI event.
  perf::Pmu pmu;
  int cpu = 0;
  Die die;
  perf::Event event{};
};

/// The sources that the settings ask for. An event that cannot be encoded is logged, and costs only itself.
std::vector<EventSource> find_event_sources(const FileTree& sysfs, const iio::Uncore& uncore, const Settings& settings);

/// The totals of all sources that were ever counted, so that none steps back when its socket leaves and returns.
class EventTotals {
 public:
  /// Counting of this source starts, or starts again.
  estimate::FlowEstimator& start(const EventSource& source, TimePoint now);
  void report(Snapshot& snapshot) const;

 private:
  using Unit = std::pair<int, std::string>;  // the die within the socket, and the PMU
  std::map<std::pair<std::string, int>, std::map<Unit, estimate::FlowEstimator>> by_name_and_socket_;
};

/// Counts a source all the time, leaving any sharing of its unit to the kernel.
class EventCounter {
 public:
  EventCounter(OpenGroup group, estimate::FlowEstimator& total, Statistics& statistics);
  void collect(TimePoint now);

 private:
  OpenGroup group_;
  estimate::FlowEstimator* total_;
  Statistics* statistics_;
  bool dead_ = false;
};

}  // namespace pciemon::sampling
