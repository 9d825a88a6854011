#pragma once

#include <string>
#include <vector>

#include "load/run.h"

/// The host around a run: its limits, the other work on it, and what else a reader of the result must know.
namespace pciemon::load {

struct MemoryRoom {
  double bytes = 0;
  std::string limited_by;
};

/// What can be allocated without swapping, and without reaching the limit of this process's cgroup or of one above.
std::optional<MemoryRoom> read_memory_room(const FileTree& sysfs, const FileTree& procfs);

/// The sum, over this process's cgroup and those above it, of the periods in which a CPU quota stopped it.
double read_throttled_periods(const FileTree& sysfs, const FileTree& procfs);

/// Whether one of those cgroups limits reads from some disk.
bool has_read_limit(const FileTree& sysfs, const FileTree& procfs);

/// A sentence if the last row fell short of the rate that the run was to hold.
std::optional<std::string> missed_rate(const Work& rate, const std::vector<Row>& rows);

/// As /proc/cpuinfo has it, or empty.
std::string read_cpu_name(const FileTree& procfs);

/// Seconds so far, summed over some CPUs.
struct CpuTimes {
  double all = 0;
  double busy = 0;  ///< With what a hypervisor gave to other guests.
  double own = 0;   ///< Of this process, on any CPU.
};

CpuTimes read_cpu_times(const std::vector<Cpu>& cpus);

/// A sentence, if others took a tenth or more of the CPUs in between.
std::optional<std::string> taken_by_others(const CpuTimes& before, const CpuTimes& after);

}  // namespace pciemon::load
