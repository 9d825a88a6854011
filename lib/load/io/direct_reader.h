#pragma once

#include <linux/aio_abi.h>

#include <random>
#include <vector>

#include "host/descriptor.h"
#include "load/io/disk.h"
#include "load/io/latencies.h"

namespace pciemon::load {

struct DiskSource {
  Descriptor file;
  std::string name;
  std::size_t blocks = 0;
  bool is_scratch = false;  ///< Each block of a scratch file starts with its number, so reads can be checked.
};

/// One thread's queue of reads, which is kept full from one pass to the next. It uses Linux's native asynchronous I/O:
/// containers and RHEL forbid io_uring by default.
class DirectReader {
 public:
  /// The options and the source must outlive it. Throws Error.
  DirectReader(const DiskOptions& options, const DiskSource& from, std::size_t first_block);
  DirectReader(const DirectReader&) = delete;
  DirectReader& operator=(const DirectReader&) = delete;
  ~DirectReader();

  /// Keeps the queue full until `count` reads have been started, or the time has come.
  void read(std::size_t count, TimePoint until);
  void drain();

  const DiskSource& source;
  std::size_t bytes = 0;
  double seconds = 0;  ///< From the start of the run until its last read had ended.
  int failure = 0;     ///< An errno.
  bool right = true;
  Latencies latencies;  ///< From the submission of a read until its end is seen.

 private:
  [[nodiscard]] char* buffer(std::size_t slot) const { return buffers_.as<char>() + slot * options_.block_bytes; }
  void submit(std::size_t count);
  /// Waits for a read to end. Returns how many have, which is 0 if none was in flight or after a failure.
  std::size_t complete();

  const DiskOptions& options_;
  Pages buffers_;
  std::mt19937_64 random_;
  std::vector<iocb> requests_;
  std::vector<TimePoint> submitted_at_;
  std::vector<iocb*> idle_;
  std::vector<io_event> ended_;
  std::size_t next_;
  aio_context_t context_ = 0;
};

}  // namespace pciemon::load
