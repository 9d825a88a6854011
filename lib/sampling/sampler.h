#pragma once

#include <functional>
#include <map>
#include <memory>

#include "sampling/die_counters.h"

namespace pciemon::sampling {

/// Counts a machine's traffic and publishes snapshots. It has no thread of its own, and never sleeps: the caller waits
/// for the time that step() returns.
class Sampler {
 public:
  Sampler(const FileTree& sysfs, perf::Perf& perf, const Clock& clock, Settings settings, std::uint64_t seed);
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;

  /// Follows a new description of the machine, opening the groups of dies that are new. The first call also publishes.
  void adopt(std::shared_ptr<const topology::Survey> survey);
  /// Has each snapshot carry the devices' own figures. `latest` must not block, and is empty for none.
  void take_device_traffic_from(std::function<std::vector<DeviceTraffic>()> latest) {
    device_traffic_ = std::move(latest);
  }
  /// Takes over the intervals of `settings`. What is counted cannot change without new events.
  void retime(const Settings& settings);
  /// Does all that is due, and returns when more will be.
  TimePoint step();
  /// Publishes what has been counted up to now, and starts the next interval from here.
  void flush();
  /// Publishes the totals up to now, with the rates of the last whole interval.
  void refresh();

  /// The same for a run that somebody else measures. The peaks are those since its last look, at `since`.
  [[nodiscard]] Snapshot look_for_a_run(TimePoint since);
  /// Such a run starts now. If it is short, no check interrupts it.
  void prepare_for_a_run();

  /// Switches on or off what Settings::details_on_request has opened.
  void count_details(bool wanted);

  [[nodiscard]] const std::shared_ptr<const Snapshot>& snapshot() const { return snapshot_; }
  [[nodiscard]] CountingPlan plan() const;
  /// A die came online that this process, having dropped its privilege, cannot count. A new process could.
  [[nodiscard]] bool needs_restart() const { return needs_restart_; }

 private:
  [[nodiscard]] bool is_outdated(const Die& die, const DieCounters& counters) const;
  void open_new_dies();
  void assign_ports();
  void forget_free_running_readings();
  void sample(TimePoint now, SampleKind kind);
  void publish(TimePoint now, bool close_interval);

  const FileTree& sysfs_;
  perf::Perf& perf_;
  const Clock& clock_;
  Settings settings_;
  schedule::SharedTicks ticks_;
  Statistics statistics_;
  std::function<std::vector<DeviceTraffic>()> device_traffic_;

  std::shared_ptr<const topology::Survey> survey_;
  std::shared_ptr<const Snapshot> snapshot_;
  std::map<std::string, estimate::PortAccount> accounts_;
  EventTotals event_totals_;
  HostTotals host_totals_;
  std::map<Die, DieCounters> dies_;
  /// Those of `dies_`. The loop wakes with cold caches, and walking the maps would be a tenth of its work.
  std::vector<UnitCounter*> units_;
  bool details_ = false;
  bool refused_at_start_ = false;
  bool needs_restart_ = false;

  TimePoint next_sample_;
  TimePoint next_snapshot_;
};

}  // namespace pciemon::sampling
