#pragma once

#include <map>
#include <memory>
#include <set>

#include "sampling/event_counter.h"
#include "sampling/stack_counter.h"

namespace pciemon::sampling {

/// Counts a machine's traffic and publishes snapshots. It has no thread of its own, and never sleeps: the caller waits
/// for the time that step() returns.
class Sampler {
 public:
  Sampler(const FileTree& sysfs, perf::Perf& perf, const Clock& clock, Settings settings, std::uint64_t seed);
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;

  /// Follows a new description of the machine, opening the groups of dies that are new. The first call also publishes.
  void adopt(std::shared_ptr<const topology::Survey> machine);
  /// Takes over the intervals of `settings`. What is counted cannot change without new events.
  void retime(const Settings& settings);
  /// Does all that is due, and returns when more will be.
  TimePoint step();
  /// Publishes what has been counted up to now, and starts the next interval from here.
  void flush();

  [[nodiscard]] const std::shared_ptr<const Snapshot>& snapshot() const { return snapshot_; }
  /// A die came online that this process, having dropped its privilege, cannot count. A new process could.
  [[nodiscard]] bool needs_restart() const { return needs_restart_; }

 private:
  /// The kernel tears down all events of a die together, so they are opened and closed together.
  struct DieCounters {
    std::set<int> units;  ///< Those that the die had when it was opened, with or without success.
    std::map<int, StackCounter> stacks;
    std::vector<EventCounter> events;
    std::size_t descriptors = 0;
    std::vector<Problem> problems;
  };

  [[nodiscard]] bool is_outdated(const Die& die, const DieCounters& counters) const;
  void open_new_dies();
  void open_die(const Die& die, const std::vector<EventSource>& sources, DieCounters& counters);
  void open_stack(const Stack& stack, const std::vector<EventSource>& sources, DieCounters& counters);
  void assign_ports();
  bool rotate(TimePoint now);
  void sample(TimePoint now, bool all);
  void publish(TimePoint now);

  const FileTree& sysfs_;
  perf::Perf& perf_;
  const Clock& clock_;
  Settings settings_;
  TickLengths tick_lengths_;
  Statistics statistics_;

  std::shared_ptr<const topology::Survey> machine_;
  std::shared_ptr<const Snapshot> snapshot_;
  std::map<std::string, Account> accounts_;
  EventLedger ledger_;
  std::map<Die, DieCounters> dies_;
  /// Those of `dies_`. The loop wakes with cold caches, and walking the maps would be a tenth of its work.
  std::vector<StackCounter*> stacks_;
  std::vector<Problem> unassigned_;
  bool refused_at_start_ = false;
  bool needs_restart_ = false;

  TimePoint next_tick_;
  TimePoint next_sample_;
  TimePoint next_snapshot_;
};

}  // namespace pciemon::sampling
