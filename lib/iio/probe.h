#pragma once

#include <map>
#include <string>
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

struct MeasuredPlace {
  StackId stack;
  /// Absent if the reads do not tell parts apart: one part counted several root ports, or several parts counted one.
  std::optional<int> part;

  bool operator==(const MeasuredPlace&) const = default;
};

struct ProbeResult {
  std::map<pci::Address, MeasuredPlace> places;          ///< Only those for which the evidence was unambiguous.
  std::string why_incomplete = "the probe has not run";  ///< Why a function may be missing from `places`.
  std::uint64_t reads = 0;
  std::uint64_t perf_calls = 0;
};

/// Takes the privilege to open counters, and the counters themselves for some tens of milliseconds.
ProbeResult run_probe(const FileTree& sysfs, perf::Perf& perf, const Uncore& uncore,
                      const std::vector<ProbeTarget>& targets, std::uint64_t seed);

}  // namespace pciemon::iio
