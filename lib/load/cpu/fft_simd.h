#pragma once

#include "load/cpu/fft_plan.h"

namespace pciemon::load {

/// Columns are taken this many at a time, so that each visit to a row moves several cache lines.
inline constexpr std::size_t kFftGroup = 16;

constexpr std::size_t fft_groups(std::size_t columns) { return (columns + kFftGroup - 1) / kFftGroup; }

/// One thread's view of a transform. All arrays are aligned to 64 bytes.
struct FftPass {
  const FftPlan* plan = nullptr;
  Complex* data = nullptr;
  /// The transposed matrix as packed tiles, with both sides padded to whole groups.
  double* transposed = nullptr;
  double* tiles = nullptr;  ///< The thread's own: a group of the longer side.
  bool inverse = false;     ///< Also divides by the length.
  /// The row at which the thread starts to hand its tiles over. Each starts with its own rows and goes round, so that
  /// at any moment the threads write to different partners.
  std::size_t first_row = 0;
};

/// Transforms a group of columns of the data, twiddles them, and writes them into the transposed matrix.
void fft_first_pass(const FftPass& pass, std::size_t group);

/// Rows of a matrix that lie anywhere, such as the blocks that came from other ranks.
struct AcrossPass {
  const ShortFft* fft = nullptr;  ///< Its length is the number of rows.
  const Roots* roots = nullptr;
  const Complex* const* in = nullptr;
  Complex* const* out = nullptr;
  std::size_t first_column = 0;  ///< Of the whole matrix, for the twiddles.
  std::size_t columns = 0;
};

/// Transforms down each column, and twiddles the result.
void fft_across(const AcrossPass& pass);

/// Transforms a group of columns of the transposed matrix, and writes them into the data.
void fft_second_pass(const FftPass& pass, std::size_t group);

}  // namespace pciemon::load
