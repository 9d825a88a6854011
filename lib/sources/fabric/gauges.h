#pragma once

#include "perf/perf.h"
#include "verify/experiment.h"

namespace pciemon::fabric {

/// The arguments must outlive them.
std::unique_ptr<verify::Gauges> make_gauges(perf::Perf& perf, const Machine& machine);

}  // namespace pciemon::fabric
