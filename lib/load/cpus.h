#pragma once

#include <optional>
#include <vector>

#include "host/file_tree.h"

namespace pciemon::load {

struct Cpu {
  int number = 0;
  int core = 0;  ///< The lowest CPU of its core.
  int node = 0;
  int last_cache = 0;  ///< The lowest CPU that shares its last-level cache.
  std::size_t last_cache_bytes = 0;
};

/// The CPUs that this process may run on.
std::vector<int> allowed_cpus();

/// In the order in which threads should take them: one on each core before any second, and caches in turn.
std::vector<Cpu> describe_cpus(const FileTree& sysfs, const std::vector<int>& numbers);

std::size_t count_cores(const std::vector<Cpu>& cpus);

/// The sum of the last-level caches that these CPUs use.
std::size_t last_cache_bytes(const std::vector<Cpu>& cpus);

/// Double-precision FLOPs a second at the nominal clock; absent unless both the clock and the core's pipes are known.
std::optional<double> read_theoretical_peak(const FileTree& sysfs, const std::vector<Cpu>& cpus);

}  // namespace pciemon::load
