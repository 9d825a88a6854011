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

  /// Absent while the daemon does not answer, which is said once on standard error.
  std::optional<run::Reading> read();

  /// If the daemon did not answer the last time, a reading that leaves out all the time since it did.
  [[nodiscard]] std::optional<run::Reading> gap_at_the_end() const;

  /// To be called every Monitor::kWatchPeriod.
  void watch();

 private:
  /// Waits for as long as the daemon's budget demands.
  std::string get_in_turn(const std::string& path);
  run::Reading ask_daemon();

  std::string socket_;
  Duration interval_;
  bool has_told_of_waiting_ = false;
  bool details_;
  std::optional<Monitor> monitor_;
  run::Reading latest_;
  bool daemon_is_away_ = false;
};

}  // namespace pciemon::commands
