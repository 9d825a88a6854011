#pragma once

#include "load/report.h"

namespace pciemon::load {

struct DiskOptions {
  /// Files or block devices, which are only ever opened for reading. In a folder, a scratch file of `run.size` is made.
  std::vector<std::string> paths{"."};
  std::size_t block_bytes = std::size_t{128} << 10U;
  std::size_t depth = 32;  ///< Reads in flight, for each thread.
  bool random = false;
  std::size_t first_byte = 0;  ///< Where reads in order start. They wrap around at the end.
};

/// Direct reads of all paths at once, with as many threads for each as the run has CPUs. A held rate is their total.
/// The last row is the total, after a row for each path if there are several. The detail "bytes" is all that was read.
Report run_disk(const Run& run, const DiskOptions& options);

}  // namespace pciemon::load
