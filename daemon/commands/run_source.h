#pragma once

#include <optional>

#include "commands/shared_flags.h"
#include "run/reading.h"
#include "runtime/monitor.h"

namespace pciemon::commands {

struct RunSourceOptions {
  SourceOptions source;
  DaemonPlace daemon;
  bool local = false;
};

void add_run_source_flags(CLI::App& command, RunSourceOptions& options);

/// Where `stat` and `record` get their readings: this host's daemon if one runs, and otherwise counters of their own.
class RunSource {
 public:
  /// Readings will be taken every `interval`. With `details`, DDIO and the IOMMU are counted too. Throws Error.
  RunSource(const RunSourceOptions& options, Duration interval, bool details);

  /// Throws Error unless something is counted that the filter matches.
  void require_ports(const analysis::Filter& filter) const;

  /// The first reading. Throws Error.
  run::Reading start();

  /// Absent while the daemon does not answer, or has used up its budget. Each is said once on standard error.
  std::optional<run::Reading> read();
  /// Whether it was the budget. Then the step goes on, and a later read() ends it.
  [[nodiscard]] bool waits_for_its_turn() const { return asked_at_.has_value(); }

  /// The reading that ends the run. It waits for its turn, and says so if that took a while.
  std::optional<run::Reading> read_last();

  /// If the daemon did not answer the last time, a reading that leaves out all the time since it did.
  [[nodiscard]] std::optional<run::Reading> gap_at_the_end() const;

  /// To be called every Monitor::kWatchPeriod.
  void watch();

 private:
  /// Absent if the daemon says to wait, which sets `turn_`. Throws Error.
  std::optional<std::string> get(const std::string& path);
  std::string get_in_turn(const std::string& path);
  run::Reading ask_daemon_now();
  std::optional<run::Reading> ask_daemon_for_a_step();
  std::optional<run::Reading> unless_daemon_is_away(const std::function<std::optional<run::Reading>()>& ask);

  std::string socket_;
  std::optional<TimePoint> asked_at_;  ///< For a step that has no reading yet.
  TimePoint turn_;
  bool has_told_of_waiting_ = false;
  bool details_;
  std::optional<Monitor> monitor_;
  run::Reading latest_;
  bool daemon_is_away_ = false;
};

}  // namespace pciemon::commands
