#pragma once

#include "load/cpu/stream_simd.h"
#include "load/run.h"

namespace pciemon::load {

enum class Sweep { kNone, kThreads, kSize, kNuma, kWidth, kIntensity };

struct StreamOptions {
  std::optional<StreamPass::Operation> only;  ///< If absent, all four run, or Triad in a sweep.
  Sweep sweep = Sweep::kNone;
};

/// Copy, Scale, Add and Triad by the rules of McCalpin's STREAM: each array is at least four times the last-level
/// caches, only the bytes that the source code names are counted, and `bytes_per_second` is the best pass.
/// `run.size` is the bytes of one array.
std::vector<Row> run_stream(const Run& run, const StreamOptions& options);

/// The bytes of one array by STREAM's rule, unless `run.size` says otherwise.
double array_bytes(const Run& run);

}  // namespace pciemon::load
