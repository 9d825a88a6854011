#pragma once

#include <map>
#include <set>

#include "iio/counting/unit_counter.h"
#include "iio/host_events.h"

namespace pciemon::iio {

/// All that is open on one die. The kernel tears its events down together, so they are opened and closed together.
struct DieCounters {
  std::set<int> unit_numbers;  ///< Those that the die had when it was opened, with or without success.
  FreeRunningUnits free_running;
  std::map<int, UnitCounter> units;
  std::size_t descriptors = 0;
  std::vector<Problem> problems;
};

/// Opens the events of a die.
struct DieOpener {
  perf::Perf& perf;
  const Machine& machine;
  const sampling::Settings& settings;
  const std::vector<sources::SocketFamily>& host_plan;
  const Clock& clock;
  schedule::SharedTicks& ticks;
  sources::SocketCounters& sockets;
  Statistics& statistics;

  /// An upper bound.
  [[nodiscard]] std::size_t count_events(const Die& die) const;
  /// A unit or an event that is refused costs only itself. Throws Error if the process may open none.
  void open(const Die& die, DieCounters& counters) const;
};

}  // namespace pciemon::iio
