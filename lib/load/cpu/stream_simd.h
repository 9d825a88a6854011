#pragma once

#include <cstddef>

namespace pciemon::load {

/// Counts of elements are multiples of this, and arrays are aligned to 64 bytes.
inline constexpr std::size_t kStreamBlock = 128;
inline constexpr double kStreamScalar = 3;

struct StreamPass {
  enum Operation { kCopy, kScale, kAdd, kTriad };

  Operation operation = kTriad;
  double* out = nullptr;
  const double* first = nullptr;
  const double* second = nullptr;
  std::size_t count = 0;
  /// Non-temporal stores save reading each line before it is written, and are a loss for data that fits a cache.
  bool bypass_cache = true;
  /// A triad adds 1 this many times more, each by a multiply-add, to raise its arithmetic intensity.
  std::size_t extra_steps = 0;
};

void stream_pass(const StreamPass& pass);

/// Copies 1, 2, 4, 8 or 16 floats at a step. A step wider than the CPU's vectors takes several.
void copy_floats(float* out, const float* in, std::size_t count, std::size_t width);

}  // namespace pciemon::load
