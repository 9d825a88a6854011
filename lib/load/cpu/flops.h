#pragma once

#include "load/cpu/flops_simd.h"
#include "load/run.h"

namespace pciemon::load {

struct FlopsOptions {
  Precision precision = Precision::kDouble;
  bool only_peak = false;  ///< Only the multiply-add with full pipes at full width, which is otherwise the last row.
};

/// Adds and multiply-adds in registers, for each number of chains and of lanes.
std::vector<Row> run_flops(const Run& run, const FlopsOptions& options);

}  // namespace pciemon::load
