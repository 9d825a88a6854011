#pragma once

#include "load/run.h"

namespace pciemon::load {

struct DiskOptions {
  /// A file or block device, which is only ever opened for reading. In a folder, a scratch file of `run.size` is made.
  std::string path = ".";
  std::size_t block_bytes = std::size_t{128} << 10U;
  std::size_t depth = 32;  ///< Reads in flight, for each thread.
  bool random = false;
};

/// Direct reads through io_uring. The row's detail "bytes" is the total that was read.
std::vector<Row> run_disk(const Run& run, const DiskOptions& options);

}  // namespace pciemon::load
