#pragma once

#include <vector>

#include "iio/uncore.h"
#include "pci/address.h"
#include "perf/perf.h"

/// Measures which counter sees a root port. A stack counts the reads of its own root ports' configuration space, so the
/// probe reads that space, and looks for the unit and part that counted the reads. It writes nothing.
namespace pciemon::iio {

struct ProbeTarget {
  pci::Address address;
  pci::Bus root_bus;  ///< Behind VMD, the bus of the controller.
};

/// Takes the privilege to open counters, and the counters themselves for some tens of milliseconds.
ProbeResult run_probe(const FileTree& sysfs, perf::Perf& perf, const Uncore& uncore,
                      const std::vector<ProbeTarget>& targets, std::uint64_t seed);

}  // namespace pciemon::iio
