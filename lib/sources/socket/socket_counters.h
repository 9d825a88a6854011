#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "estimate/flow_estimator.h"
#include "sampling/open_group.h"
#include "sampling/settings.h"

/// Counters of a socket beside its PCIe channels, such as those of memory, of the links between sockets and of the
/// configuration. What they are is given as rows of a table.
namespace pciemon::sources {

/// No uncore event adds more than a few thousand to its counter in a cycle.
inline constexpr double kMostEventsPerSecond = 1e13;

struct SocketEvent {
  HostFigure figure = kConfiguredEvent;
  perf::Event event{};
  double amount_per_count = 1;
  std::string name{};                ///< Of a configured event.
  bool zero_proves_nothing = false;  ///< The event may not work, so there is no figure until it has counted.
  std::optional<double> ceiling{};   ///< What its unit can carry in a second, if it is in use.
};

/// Events that count together on one unit.
struct SocketGroup {
  perf::Pmu pmu;
  std::vector<SocketEvent> events;
};

/// A group for each unit that an event of the configuration names. Throws Error if it cannot be encoded.
std::vector<SocketGroup> plan_configured_event(const FileTree& sysfs, const sampling::CustomEvent& custom);

enum class Counted { kAlways, kOnRequest };

/// Groups that are opened all or not at all: the sum of some of a socket's units would pass for that of all.
struct SocketFamily {
  std::string subject;  ///< For the log: "UPI traffic".
  std::vector<SocketGroup> groups;
  Counted when = Counted::kAlways;
};

/// Counts such events, and sums them for each socket. No total steps back when its socket leaves and returns.
class SocketCounters {
 public:
  SocketCounters(perf::Perf& perf, const Clock& clock, Statistics& statistics)
      : perf_(perf), clock_(clock), statistics_(statistics) {}

  /// `cpu` is any of the die's. A family that the kernel refuses is logged, and costs only itself.
  void open(const SocketFamily& family, const Die& die, int cpu);
  void close(const Die& die);

  /// The total, in counts, of an event that the caller runs itself. The reference stays valid.
  estimate::FlowEstimator& total_of(const SocketEvent& event, const perf::Pmu& pmu, const Die& die, Counted when);

  /// Starts or stops what is counted on request.
  void count_details(bool wanted);

  /// Reads the counters, and gives the figures of the sockets that are online.
  std::vector<HostCount> report(const Machine& machine, TimePoint now);

 private:
  struct Total {
    SocketEvent event;
    Counted when = Counted::kAlways;
    estimate::FlowEstimator counts{};
  };
  struct OpenSocketGroup {
    Die die;
    sampling::OpenGroup group;
    std::vector<estimate::FlowEstimator*> totals;
    Counted when = Counted::kAlways;
    bool is_running = false;
  };
  using Figure = std::tuple<std::string, int, std::optional<StackId>, HostFigure>;  // the name, and the socket
  using Unit = std::tuple<int, std::string, perf::Event>;  // the die within the socket, and the PMU

  void start(OpenSocketGroup& open);
  void collect(OpenSocketGroup& open, TimePoint now);
  static std::optional<HostCount> sum_of(const Figure& figure, const std::map<Unit, Total>& units);

  perf::Perf& perf_;
  const Clock& clock_;
  Statistics& statistics_;
  std::map<Figure, std::map<Unit, Total>> totals_;
  std::vector<OpenSocketGroup> groups_;
  bool details_ = false;
};

}  // namespace pciemon::sources
