#pragma once

#include <memory>

#include "perf/perf.h"
#include "verify/experiment.h"

namespace pciemon::iio {

/// The raw counters of a surveyed machine, in pinned groups. The arguments must outlive them.
std::unique_ptr<verify::Gauges> make_gauges(const FileTree& sysfs, perf::Perf& perf, const Machine& machine);

}  // namespace pciemon::iio
