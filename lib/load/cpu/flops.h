#pragma once

#include "load/cpu/flops_simd.h"
#include "load/run.h"

namespace pciemon::load {

struct FlopsOptions {
  Precision precision = Precision::kDouble;
  bool only_peak = false;  ///< Runs only the last and fastest row: multiply-adds with all chains at full width.
};

/// Measures adds and multiply-adds in registers, for each number of vector lanes and of chains. A chain is a sequence
/// in which every operation needs the result of the one before, so only separate chains can overlap.
std::vector<Row> run_flops(const Run& run, const FlopsOptions& options);

}  // namespace pciemon::load
