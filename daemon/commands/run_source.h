#pragma once

#include <optional>

#include "commands/shared_flags.h"
#include "run/reading.h"
#include "runtime/monitor.h"

namespace pciemon::commands {

/// Where `stat` and `record` get their readings: this host's daemon if one runs, and otherwise counters of their own.
class RunSource {
 public:
  /// Readings will be taken every `interval`. With `details`, DDIO and the IOMMU are counted too. Throws Error.
  RunSource(const SourceOptions& source, const DaemonPlace& daemon, Duration interval, bool details);

  /// Throws Error unless something is counted that the filter matches.
  void require_ports(const analysis::Filter& filter) const;

  /// The first reading. Throws Error.
  run::Reading start();

  /// Absent while the daemon does not answer, or has no time for it. Each is said once on standard error.
  std::optional<run::Reading> read();
  /// The reading that ends the run. It waits for its turn, and says so if that took a while.
  std::optional<run::Reading> read_last();
  [[nodiscard]] bool is_daemon_away() const { return daemon_is_away_; }
  /// If the daemon did not answer the last time, a reading that leaves out all the time since it did.
  [[nodiscard]] std::optional<run::Reading> gap_at_the_end() const;

  /// To be called every Monitor::kWatchPeriod.
  void watch();

 private:
  /// Throws Error, with EBUSY if the daemon has no time for it.
  run::Reading ask_daemon(std::string_view path, TimePoint later_than);
  run::Reading ask_daemon_now();
  std::optional<run::Reading> unless_daemon_is_away(const std::function<run::Reading()>& ask);

  std::string socket_;
  TimePoint started_;
  bool has_told_of_waiting_ = false;
  bool details_;
  std::optional<Monitor> monitor_;
  run::Reading latest_;
  bool daemon_is_away_ = false;
};

}  // namespace pciemon::commands
