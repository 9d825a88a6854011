#pragma once

#include <vector>

#include "iio/uncore.h"
#include "sampling/settings.h"
#include "socket/socket_counters.h"

/// The events of the host's side of a device's path: memory channels, the cache's slices, and the IOMMU. The encodings
/// are from Intel's perfmon event tables.
namespace pciemon::iio {

/// A group for each `uncore_imc_N`. Throws Error if a PMU's format lacks a field, as do the two below.
std::vector<sources::SocketGroup> plan_dram(const Generation& generation, const std::vector<perf::Pmu>& channels,
                                            std::optional<double> transfers_per_second = std::nullopt);

/// Groups for a few of the `uncore_cha_N`, no two on one unit. A hash of the address picks the slice, so a few of them
/// see a fair sample of bulk DMA.
std::vector<sources::SocketGroup> plan_ddio(const Generation& generation, const std::vector<perf::Pmu>& slices);

/// Misses and page-walk reads, on a stack's own `uncore_iio_N`.
std::vector<sources::SocketEvent> plan_iommu(const Generation& generation, const perf::Pmu& stack);

/// All that the settings ask for, but for the IOMMU. What cannot be encoded is logged, and costs only its figure.
std::vector<sources::SocketFamily> plan_host(const FileTree& sysfs, const Uncore& uncore,
                                             const sampling::Settings& settings);

}  // namespace pciemon::iio
