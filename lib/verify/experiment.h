#pragma once

#include <functional>

#include "verify/trial.h"

namespace pciemon::verify {

/// The seam to a source's raw counters. While they run, they have their units to themselves.
class Gauges {
 public:
  virtual ~Gauges() = default;

  /// What can count together on these stacks: the bytes of all their parts, and their proxies.
  [[nodiscard]] virtual std::vector<Counter> of_stacks(const std::vector<StackId>& stacks) const = 0;
  [[nodiscard]] virtual std::vector<Counter> of_socket(int socket) const = 0;

  /// Stops the counters that ran, and starts these. Throws Error.
  virtual void watch(const std::vector<Counter>& counters) = 0;
  /// What they have counted since the last call, or since they started.
  virtual Counts take() = 0;
};

/// Moves data for about this long, and returns the bytes.
using Mover = std::function<double(Duration)>;

struct Load {
  Trial trial;  ///< Without passes.
  /// Sets the load up. Empty for traffic that is found. An Error of either function costs only this trial.
  std::function<Mover()> prepare{};
};

struct Bench {
  Gauges& gauges;
  const Clock& clock;
  std::function<void(Duration)> sleep;
  /// A device's own totals at this moment. Absent if it has none.
  std::function<std::optional<PerDirection<double>>(pci::Address)> own_bytes;
  std::function<void(const Trial&)> on_start = [](const Trial&) {};
};

/// Runs the loads one after another, but looks for traffic only on a port that no load has crossed. Throws Error if the
/// counters cannot be opened.
std::vector<Trial> run_trials(const Machine& machine, const std::vector<Load>& loads, const Bench& bench);

}  // namespace pciemon::verify
