#pragma once

#include "iio/counting/span_builder.h"
#include "iio/schedule/scheduler.h"
#include "sampling/source.h"

namespace pciemon::iio {

/// What the units of one die share.
struct UnitContext {
  const Clock& clock;
  schedule::SharedTicks& ticks;
  FreeRunningUnits& free_running;
  Statistics& statistics;
  bool always_counts_peers = false;
};

/// Counts one stack: runs the slices that its scheduler chooses, and hands the readings to its ports' accounts.
class UnitCounter {
 public:
  /// `groups` go with the plan's groups.
  UnitCounter(UnitPlan plan, std::vector<UnitGroups::Group> groups, const UnitContext& context);
  UnitCounter(const UnitCounter&) = delete;
  UnitCounter& operator=(const UnitCounter&) = delete;

  /// Sets the ports to count. Counting is not disturbed if they are the same as before.
  void assign(std::vector<CountedPort> ports);
  /// Gives the IOMMU's events turns, if the stack has a card.
  void count_iommu(bool wanted);
  /// Keeps the reads of a shared stack watched through a short run. See sampling::Source.
  bool prepare_for_a_run(TimePoint asked_at);

  /// Starts the next slice if the present one is over. Returns when that will next be so.
  TimePoint advance(TimePoint now);
  /// Brings the accounts up to date.
  void collect(bool is_final = false);
  /// Takes the ports' samples of utilisation.
  void sample(TimePoint now, sampling::SampleKind kind);
  void report(TimePoint now, bool close_interval, Snapshot& snapshot);
  /// Peer traffic was seen at this time on some stack of the machine.
  void note_peers_elsewhere(TimePoint seen_at);

  [[nodiscard]] TimePoint peers_seen_at() const { return spans_.peers_seen_at(); }
  [[nodiscard]] UnitPlan plan() const { return schedule::with_uses(plan_, demand_); }
  /// Only such a unit needs the samples between the snapshots.
  [[nodiscard]] bool has_utilization() const { return !is_lone() || ports_.front().is_root_port; }
  [[nodiscard]] bool dead() const { return groups_.dead(); }

 private:
  [[nodiscard]] bool is_compared_with_free_running(const schedule::GroupSet& groups) const;
  [[nodiscard]] bool is_lone() const { return ports_.size() == 1; }
  [[nodiscard]] bool can_wait(const UnitGroups::Stint& reading) const;
  /// Takes a reading without the free-running counters. Returns whether it may wait in the backlog.
  bool read_into_backlog(bool is_a_sample);
  void credit_backlog();
  void end_slice_by(TimePoint time);
  void sample_accounts(TimePoint now, bool all);
  /// Returns whether it has changed.
  bool update_demand(TimePoint now);

  /// Most of a wake-up's time goes to fetching the accounts from memory. So readings that can change nothing about the
  /// schedule wait, and are credited several at a time, each as of its own moment.
  struct Moment {
    TimePoint time;
    std::size_t readings = 0;
    bool is_a_sample = false;
  };

  UnitPlan plan_;
  UnitContext context_;
  UnitGroups groups_;
  std::vector<CountedPort> ports_;
  std::optional<FreeRunningProxies> proxies_;
  SpanBuilder spans_;
  UnitAbilities abilities_;
  schedule::Demand demand_;
  schedule::Scheduler scheduler_;
  TimePoint slice_ends_;
  Duration slack_{};
  TimePoint assigned_at_;
  std::vector<Moment> backlog_;
  std::vector<UnitGroups::Stint> readings_;  ///< Those of the backlog.
  Duration skew_at_window_start_{};
};

}  // namespace pciemon::iio
