#pragma once

#include "load/report.h"

namespace pciemon::load {

/// Measures the CPU's ceilings, then a sweep of arithmetic intensity, the FFT and the matrix product. A ceiling that is
/// given replaces the measured one. If both are given, nothing is run. A measured ceiling that a row
/// exceeds is measured again, and if the row still exceeds it, the run is disturbed, and the row's rate replaces it.
Report run_roofline(const Run& run, std::optional<double> bytes_per_second, std::optional<double> flops_per_second);

}  // namespace pciemon::load
