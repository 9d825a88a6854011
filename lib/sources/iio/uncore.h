#pragma once

#include <set>
#include <vector>

#include "host/problem.h"
#include "iio/generation.h"
#include "model/machine.h"
#include "perf/pmu.h"

namespace pciemon::iio {

/// The counter units that the kernel offers now.
struct Uncore {
  std::optional<CpuModel> cpu;
  const Generation* generation = &generation_of(std::nullopt);
  std::vector<perf::Pmu> iio;
  std::vector<perf::Pmu> free_running;
  std::vector<perf::Pmu> upi;
  std::map<int, Die> die_of_cpu;   ///< For the CPUs that the PMUs name.
  int dies_per_socket = 1;         ///< The most seen so far, since a die that is offline cannot be seen.
  std::set<StackId> stacks_seen;   ///< All so far, online or not.
  std::optional<Problem> absence;  ///< Why there is no IIO unit.

  [[nodiscard]] ProcessorInfo processor() const;
  /// Each stack whose die is online, with a CPU through which to reach it.
  [[nodiscard]] std::map<StackId, int> stacks() const;
};

/// `earlier`, the last result, supplies what sysfs hides while CPUs are offline, or on their way there.
Uncore discover_uncore(const FileTree& sysfs, const Uncore& earlier = {});

/// Those of a machine that the PortFinder of this source has surveyed.
const Uncore& uncore_of(const Machine& machine);

/// The PMU with this number, or null.
const perf::Pmu* find_unit(const std::vector<perf::Pmu>& pmus, int number);

}  // namespace pciemon::iio
