#pragma once

#include "load/run.h"

namespace pciemon::load {

/// The product of two square matrices of doubles, whose order is `run.size`.
std::vector<Row> run_gemm(const Run& run);

/// One product does 2 n^3 FLOPs, and touches the bytes of three matrices.
Work gemm_work(double order, double bytes_per_element);

}  // namespace pciemon::load
