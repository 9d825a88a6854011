#pragma once

#include "model/machine.h"
#include "perf/pmu.h"

/// The data fabric of an AMD EPYC counts the DMA of each root complex. Such a complex is a stack with a single part.
namespace pciemon::fabric {

inline constexpr std::string_view kFirstKernel = "6.1";

struct Generation {
  std::string_view name;
  int complexes = 0;         ///< Of each socket.
  unsigned bus_ranges = 0;   ///< Pairs of routing registers.
  unsigned socket_bit = 0;   ///< In a fabric ID.
  bool counts_both = false;  ///< Whether one event counts the DMA to the memory of both sockets.
};

/// What the kernel offers now.
struct Fabric {
  std::optional<unsigned> model;
  const Generation* generation = nullptr;  ///< Null for a CPU whose fabric cannot be counted.
  perf::Pmu pmu{};
  std::map<int, int> cpu_of_socket{};  ///< For those that are online.
  std::optional<Problem> absence{};
};

/// True for any AMD CPU outside a virtual machine. Without counters, its ports are still this source's to find.
bool is_the_source_for(const FileTree& sysfs);

Fabric discover_fabric(const FileTree& sysfs);

/// That of a machine that the PortFinder of this source has surveyed.
const Fabric& fabric_of(const Machine& machine);

}  // namespace pciemon::fabric
