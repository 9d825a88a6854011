#pragma once

#include <cstddef>

namespace pciemon::load {

/// The rows of C that the kernel holds in registers. Its columns are two vectors.
inline constexpr std::size_t kKernelRows = 6;

/// Adds to a tile of C, whose rows are `stride` apart, the product of `depth` packed columns of A and rows of B.
using GemmKernel = void (*)(std::size_t depth, const double* a, const double* b, double* c, std::size_t stride);

/// For the instruction set that is in use.
GemmKernel gemm_kernel();

}  // namespace pciemon::load
