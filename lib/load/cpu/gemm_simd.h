#pragma once

#include <cstddef>

namespace pciemon::load {

/// A part of the product: some rows of A, times a packed block of B.
struct GemmBlock {
  const double* a = nullptr;
  const double* packed_b = nullptr;
  double* c = nullptr;
  std::size_t stride = 0;  ///< Between the rows of A, and of C.
  std::size_t rows = 0;    ///< Whole tiles, as are the columns.
  std::size_t columns = 0;
  std::size_t depth = 0;
  bool adds_to_c = false;  ///< Otherwise it replaces C.
};

struct GemmKernel {
  /// The part of C that it holds in registers.
  std::size_t tile_rows = 0;
  std::size_t tile_columns = 0;
  /// Lays a block of B out in the order in which `multiply` reads it.
  void (*pack)(const double* b, std::size_t stride, std::size_t depth, std::size_t columns, double* packed) = nullptr;
  void (*multiply)(const GemmBlock& block) = nullptr;
};

/// For the instruction set that is in use.
GemmKernel gemm_kernel();

}  // namespace pciemon::load
