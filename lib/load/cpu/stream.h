#pragma once

#include "load/run.h"

namespace pciemon::load {

enum class Sweep { kNone, kThreads, kSize, kNuma, kWidth, kIntensity };

struct StreamOptions {
  std::string only;  ///< "copy", "scale", "add" or "triad"; empty for all four.
  Sweep sweep = Sweep::kNone;
};

/// Copy, Scale, Add and Triad by the rules of McCalpin's STREAM: each array is at least four times the last-level
/// caches, only the bytes that the source code names are counted, and `bytes_per_second` is the best pass.
/// `run.size` is the bytes of one array.
std::vector<Row> run_stream(const Run& run, const StreamOptions& options);

/// Reads one word at growing strides. `bytes_per_second` is what was used, beside what was fetched for it.
std::vector<Row> run_stride(const Run& run);

/// The bytes of one array by STREAM's rule, unless `run.size` says otherwise.
double array_bytes(const Run& run);

}  // namespace pciemon::load
