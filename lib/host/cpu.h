#pragma once

#include <optional>

#include "host/file_tree.h"

namespace pciemon {

struct CpuModel {
  bool is_intel = false;
  unsigned family = 0;
  unsigned model = 0;
  bool under_hypervisor = false;
  bool is_amd = false;
};

/// Absent on other architectures than x86.
std::optional<CpuModel> read_cpu_model(const FileTree& sysfs);

/// The physical package of a CPU; absent while the CPU is offline.
std::optional<int> socket_of_cpu(const FileTree& sysfs, int cpu);

/// The kernel's die ID of a CPU. It counts from 0 in each package on old kernels, and across the machine on new ones.
int die_id_of_cpu(const FileTree& sysfs, int cpu);

/// The socket that holds all of a NUMA node's CPUs; absent if they span sockets, as with numa=off.
std::optional<int> socket_of_node(const FileTree& sysfs, int node);

}  // namespace pciemon
