#pragma once

#include <functional>
#include <memory>

#include "perf/perf.h"
#include "topology/port_finder.h"

namespace pciemon::iio {

/// Supplies the probe's result: by running it, or from a capture.
using Prober = std::function<ProbeResult(const Machine&)>;

/// A prober that runs the probe. The arguments must outlive it.
Prober live_prober(const FileTree& sysfs, perf::Perf& perf, std::uint64_t seed);

/// The first time that it finds counter units, it reads the registers and asks the prober. `sysfs` must outlive it.
std::unique_ptr<topology::PortFinder> make_port_finder(const FileTree& sysfs, Prober prober);

}  // namespace pciemon::iio
