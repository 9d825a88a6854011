#pragma once

#include <vector>

#include "iio/generation.h"
#include "model/host_figure.h"
#include "perf/pmu.h"

/// The events of the host's side of a device's path: memory channels, the cache's slices, and the IOMMU. The encodings
/// are from Intel's perfmon event tables.
namespace pciemon::iio {

struct HostEvent {
  HostFigure figure;
  perf::Event event{};
  double amount_per_count = 1;
};

/// Events that count together on one unit.
struct HostGroup {
  perf::Pmu pmu;
  std::vector<HostEvent> events;
};

/// A group for each `uncore_imc_N`. Throws Error if a PMU's format lacks a field, as do the two below.
std::vector<HostGroup> plan_dram(const Generation& generation, const std::vector<perf::Pmu>& channels);

/// Groups for a few of the `uncore_cha_N`, no two on one unit. A hash of the address picks the slice, so a few of them
/// see a fair sample of bulk DMA.
std::vector<HostGroup> plan_ddio(const Generation& generation, const std::vector<perf::Pmu>& slices);

/// Misses and page-walk reads, on a stack's own `uncore_iio_N`.
std::vector<HostEvent> plan_iommu(const Generation& generation, const perf::Pmu& stack);

}  // namespace pciemon::iio
