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
  /// The data caches of its core. Where sysfs does not tell, they are those of the smallest server cores.
  std::size_t first_cache_bytes = std::size_t{32} << 10U;
  std::size_t second_cache_bytes = std::size_t{512} << 10U;
};

/// The CPUs that this process may run on.
std::vector<int> allowed_cpus();

/// Returns the CPUs in the order in which threads should take them. Every core gets one thread before any core gets
/// two, and successive threads go to different last-level caches.
std::vector<Cpu> describe_cpus(const FileTree& sysfs, const std::vector<int>& numbers);

std::size_t count_cores(const std::vector<Cpu>& cpus);

/// The sum of the last-level caches that these CPUs use.
std::size_t last_cache_bytes(const std::vector<Cpu>& cpus);

constexpr double theoretical_peak(std::size_t cores, double flops_per_cycle, double hertz) {
  return static_cast<double>(cores) * flops_per_cycle * hertz;
}

/// Double-precision FLOPs a second at the nominal clock. Absent unless both the clock and the CPU model are known.
std::optional<double> read_theoretical_peak(const FileTree& sysfs, const std::vector<Cpu>& cpus);

}  // namespace pciemon::load
