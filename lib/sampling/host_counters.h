#pragma once

#include <deque>
#include <map>
#include <vector>

#include "estimate/flow_estimator.h"
#include "iio/host_events.h"
#include "iio/uncore.h"
#include "sampling/open_group.h"
#include "sampling/settings.h"

/// Counting on the host's side of the path. The IOMMU's events take turns on their stack's unit, and the others have
/// units to themselves.
namespace pciemon::sampling {

/// The totals of all host events that were ever counted, so that none steps back when its socket leaves and returns.
class HostTotals {
 public:
  /// The total of one event of one unit, in counts. The reference stays valid.
  estimate::FlowEstimator& of(const Die& die, const perf::Pmu& pmu, const iio::HostEvent& event);

  /// `details` says whether what is only counted on request is being counted now.
  void report(const iio::Generation& generation, const Settings& settings, bool details, Snapshot& snapshot) const;

 private:
  struct Source {
    double amount_per_count = 1;
    estimate::FlowEstimator counts;
  };
  using Place = std::tuple<int, std::optional<StackId>, HostFigure>;
  using Unit = std::tuple<int, std::string, perf::Event>;  // the die within the socket, the PMU and the event

  std::map<Place, std::map<Unit, Source>> sources_;
};

/// A group on a memory channel or a slice of the cache.
class HostCounter {
 public:
  /// One that is `on_request` counts only between the calls of set_details() that say so.
  HostCounter(OpenGroup group, std::vector<estimate::FlowEstimator*> totals, bool on_request, TimePoint now);

  void set_details(bool wanted, TimePoint now);
  void collect(TimePoint now);

 private:
  void start(TimePoint now);

  OpenGroup group_;
  std::vector<estimate::FlowEstimator*> totals_;
  bool on_request_;
  bool running_ = false;
};

/// The groups that the settings ask for. Events that cannot be encoded are logged, and cost only their figure.
struct HostPlan {
  std::vector<iio::HostGroup> dram;
  std::vector<iio::HostGroup> ddio;

  [[nodiscard]] std::size_t count_events() const;
};

HostPlan plan_host(const FileTree& sysfs, const iio::Uncore& uncore, const Settings& settings);

}  // namespace pciemon::sampling
