#pragma once

#include "load/run.h"

namespace pciemon::load {

/// Reads one word at growing strides. A row's `bytes_per_second` counts the words that were used, and its detail
/// "fetched_bytes_per_second" the cache lines that were fetched for them. `run.size` is the bytes of the array.
std::vector<Row> run_stride(const Run& run);

}  // namespace pciemon::load
