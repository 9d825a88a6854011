#include "load/io/direct_reader.h"

#include <sys/syscall.h>

#include <algorithm>
#include <span>

#include "host/error.h"

namespace pciemon::load {

DirectReader::DirectReader(const DiskOptions& options, const DiskSource& from, std::size_t first_block)
    : source(from),
      options_(options),
      buffers_(options.block_bytes * options.depth),
      random_(first_block),
      requests_(options.depth),
      submitted_at_(options.depth),
      ended_(options.depth),
      next_(first_block) {
  if (::syscall(SYS_io_setup, options.depth, &context_) != 0) {
    throw system_failure("set up asynchronous I/O", errno,
                         errno == EAGAIN ? "choose a smaller --depth, or raise the sysctl fs.aio-max-nr" : "");
  }
  for (std::size_t slot = 0; slot < options.depth; ++slot) {
    iocb& request = requests_[slot];
    request.aio_data = slot;
    request.aio_lio_opcode = IOCB_CMD_PREAD;
    request.aio_fildes = static_cast<std::uint32_t>(source.file.get());
    request.aio_buf = reinterpret_cast<std::uintptr_t>(buffer(slot));
    request.aio_nbytes = options.block_bytes;
    idle_.push_back(&request);
  }
}

// The kernel waits for the reads in flight, so the buffers can go afterwards.
DirectReader::~DirectReader() { ::syscall(SYS_io_destroy, context_); }

// One at a time. The block layer holds a batch back until its last request, which would let the drive run dry.
void DirectReader::submit(std::size_t count) {
  for (; count > 0 && failure == 0; --count) {
    iocb* request = idle_.back();
    const std::size_t block = (options_.random ? random_() : next_++) % source.blocks;
    request->aio_offset = static_cast<std::int64_t>(block * options_.block_bytes);
    submitted_at_[request->aio_data] = SteadyClock().now();
    if (::syscall(SYS_io_submit, context_, 1, &request) == 1) {
      idle_.pop_back();
    } else {
      failure = errno;
    }
  }
}

std::size_t DirectReader::complete() {
  if (idle_.size() == options_.depth) return 0;
  long count = 0;
  do {
    count = ::syscall(SYS_io_getevents, context_, 1, ended_.size(), ended_.data(), nullptr);
  } while (count < 0 && errno == EINTR);
  if (count < 0) {
    failure = errno;
    return 0;
  }
  const TimePoint now = SteadyClock().now();
  for (const io_event& event : std::span(ended_).first(static_cast<std::size_t>(count))) {
    const iocb* request = idle_.emplace_back(&requests_[event.data]);
    if (event.res != static_cast<std::int64_t>(options_.block_bytes))
      failure = event.res < 0 ? static_cast<int>(-event.res) : ENODATA;
    const std::size_t block = static_cast<std::size_t>(request->aio_offset) / options_.block_bytes;
    right = right && (!source.is_scratch || *reinterpret_cast<const std::uint64_t*>(buffer(event.data)) == block);
    bytes += options_.block_bytes;
    latencies.add(now - submitted_at_[event.data]);
  }
  return static_cast<std::size_t>(count);
}

void DirectReader::read(std::size_t count, TimePoint until) {
  do {
    const std::size_t more = std::min(count, idle_.size());
    submit(more);
    count -= more;
    complete();
  } while (count > 0 && failure == 0 && SteadyClock().now() < until);
}

void DirectReader::drain() {
  while (complete() > 0) {
  }
}

}  // namespace pciemon::load
