#include "load/io/disk.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <liburing.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>

#include <algorithm>
#include <random>

#include "host/descriptor.h"
#include "host/error.h"

namespace pciemon::load {
namespace {

constexpr std::size_t kSector = 512;
constexpr Duration kLongestPass = std::chrono::milliseconds(100);
constexpr double kDefaultScratchBytes = 0x1p30;
constexpr const char* kDirectRemedy =
    "the file system must allow direct I/O, and --block-size must be a multiple of its sector size";

struct Source {
  Descriptor file;
  std::string name;
  std::size_t blocks = 0;
  bool is_scratch = false;  // Each block of a scratch file starts with its number, so reads can be checked.
};

// The scratch file never has a name, so nothing is left of it however the process ends.
void fill_scratch(const Run& run, Source& source, std::size_t block_bytes) {
  const double bytes = run.size.value_or(kDefaultScratchBytes);
  struct statvfs space {};
  if (::fstatvfs(source.file.get(), &space) == 0 &&
      bytes > 0.9 * static_cast<double>(space.f_bavail * space.f_frsize)) {
    throw Error(fmt::format(
        "cannot make a scratch file of {:.0f} MB in {}: it would nearly fill the disk; choose a smaller --size",
        bytes / 1e6, source.name));
  }
  const std::size_t wanted = static_cast<std::size_t>(bytes) / block_bytes;
  const Pages block(block_bytes);
  std::generate_n(block.as<std::uint64_t>(), block_bytes / 8,
                  std::mt19937_64(wanted));  // so that no drive compresses it
  for (bool more = true; more && source.blocks < wanted; ++source.blocks) {
    *block.as<std::uint64_t>() = source.blocks;
    if (!write_all(source.file.get(), {block.as<char>(), block_bytes}))
      throw system_failure("write a scratch file in " + source.name, errno, errno == EINVAL ? kDirectRemedy : "");
    more = run.proceed("scratch file", static_cast<double>(source.blocks) / static_cast<double>(wanted));
  }
  if (::fdatasync(source.file.get()) != 0) throw system_failure("write a scratch file in " + source.name, errno);
}

Source open_source(const Run& run, const DiskOptions& options) {
  struct stat status {};
  struct statfs file_system {};
  const char* path = options.path.c_str();
  if (::stat(path, &status) != 0 || ::statfs(path, &file_system) != 0)
    throw system_failure("read " + options.path, errno);
  Source source{{}, options.path, 0, S_ISDIR(status.st_mode)};
  if (!S_ISBLK(status.st_mode) &&
      ((!source.is_scratch && !S_ISREG(status.st_mode)) || file_system.f_type == TMPFS_MAGIC)) {
    throw Error(fmt::format("cannot read {}: it is not a block device, nor a file or folder on a disk", options.path));
  }
  source.file = Descriptor(::open(
      path, O_DIRECT | O_CLOEXEC | (source.is_scratch ? O_TMPFILE | O_RDWR | O_EXCL : O_RDONLY), S_IRUSR | S_IWUSR));
  if (!source.file)
    throw system_failure("open " + options.path, errno, errno == EINVAL || errno == EOPNOTSUPP ? kDirectRemedy : "");
  if (source.is_scratch) {
    fill_scratch(run, source, options.block_bytes);
  } else {
    const auto bytes = static_cast<double>(std::max<off_t>(::lseek(source.file.get(), 0, SEEK_END), 0));
    source.blocks = static_cast<std::size_t>(std::min(bytes, run.size.value_or(bytes))) / options.block_bytes;
  }
  if (source.blocks == 0)
    throw Error(
        fmt::format("cannot read {}: there is less than one block of {} bytes", options.path, options.block_bytes));
  return source;
}

// One thread's ring, which is kept full from one pass to the next.
class Reader {
 public:
  Reader(const DiskOptions& options, std::size_t seed)
      : options_(options), buffers_(options.block_bytes * options.depth), random_(seed), blocks_(options.depth) {
    if (const int status = ::io_uring_queue_init(static_cast<unsigned>(options.depth), &ring_, 0); status < 0) {
      throw system_failure("set up io_uring", -status,
                           "it needs Linux 5.6 or later; check that neither the sysctl kernel.io_uring_disabled nor a "
                           "container's seccomp filter forbids it");
    }
    for (std::size_t slot = 0; slot < options.depth; ++slot) idle_.push_back(slot);
  }
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader() { ::io_uring_queue_exit(&ring_); }

  void start_at(std::size_t block) { next_ = block; }

  void read(const Source& source, std::size_t count, TimePoint until) {
    do {
      for (; !idle_.empty(); idle_.pop_back()) queue(source, idle_.back());
      complete(source);
    } while (--count > 0 && failure == 0 && SteadyClock().now() < until);
  }

  // Leaves nothing in flight, so that no read runs ahead of a held rate.
  void read_burst(const Source& source, std::size_t count) {
    for (; count > 0; --count, idle_.pop_back()) queue(source, idle_.back());
    drain(source);
  }

  void drain(const Source& source) {
    while (idle_.size() < options_.depth && complete(source)) {
    }
  }

  std::size_t bytes = 0;
  int failure = 0;
  bool right = true;

 private:
  [[nodiscard]] char* buffer(std::size_t slot) const { return buffers_.as<char>() + slot * options_.block_bytes; }

  void queue(const Source& source, std::size_t slot) {
    blocks_[slot] = (options_.random ? random_() : next_++) % source.blocks;
    io_uring_sqe* request = ::io_uring_get_sqe(&ring_);
    ::io_uring_prep_read(request, source.file.get(), buffer(slot), static_cast<unsigned>(options_.block_bytes),
                         blocks_[slot] * options_.block_bytes);
    request->user_data = slot;
  }

  bool complete(const Source& source) {
    io_uring_cqe* done = nullptr;
    int status = ::io_uring_submit(&ring_);
    while (status >= 0 && (status = ::io_uring_wait_cqe(&ring_, &done)) == -EINTR) status = 0;
    if (status < 0 || done == nullptr) {
      failure = -status;
      return false;
    }
    const std::size_t slot = idle_.emplace_back(done->user_data);
    if (done->res != static_cast<int>(options_.block_bytes)) failure = done->res < 0 ? -done->res : ENODATA;
    right = right && (!source.is_scratch || *reinterpret_cast<const std::uint64_t*>(buffer(slot)) == blocks_[slot]);
    bytes += options_.block_bytes;
    ::io_uring_cqe_seen(&ring_, done);
    return true;
  }

  const DiskOptions& options_;
  Pages buffers_;
  std::mt19937_64 random_;
  std::vector<std::size_t> blocks_;
  std::vector<std::size_t> idle_;
  std::size_t next_ = 0;
  io_uring ring_{};
};

}  // namespace

std::vector<Row> run_disk(const Run& run, const DiskOptions& options) {
  if (options.block_bytes == 0 || options.block_bytes % kSector != 0 || options.block_bytes > std::size_t{1} << 30U) {
    throw Error(fmt::format("--block-size: expected a multiple of {} bytes up to 1GiB, such as 128KiB, found {} bytes",
                            kSector, options.block_bytes));
  }
  run.require_memory(static_cast<double>(options.block_bytes * options.depth * run.cpus.size()));
  // Readers are not pinned. They are fastest near the drive's interrupts, and the scheduler moves them there.
  Team team(run.cpus, false);
  std::vector<std::unique_ptr<Reader>> readers;
  for (std::size_t thread = 0; thread < team.size(); ++thread)
    readers.push_back(std::make_unique<Reader>(options, thread));
  const Source source = open_source(run, options);
  for (std::size_t thread = 0; thread < team.size(); ++thread)
    readers[thread]->start_at(team.share(source.blocks, thread).begin);

  const double paced_reads = run.units_per_paced_pass({static_cast<double>(options.block_bytes * team.size()), 0});
  const bool in_bursts = paced_reads < static_cast<double>(options.depth);
  const auto per_pass = static_cast<std::size_t>(std::clamp(paced_reads, 1.0, 1e9));
  const Work work{static_cast<double>(per_pass * options.block_bytes * team.size()), 0};
  const auto drain = [&] { team.run([&](std::size_t thread) { readers[thread]->drain(source); }); };
  const TimePoint start = run.timer.now();
  const Timing timing = repeat(run, "read", run.duration, work, [&] {
    const TimePoint until = SteadyClock().now() + std::min(kLongestPass, run.duration);
    const Duration time = team.run([&](std::size_t thread) {
      in_bursts ? readers[thread]->read_burst(source, per_pass) : readers[thread]->read(source, per_pass, until);
    });
    for (const auto& reader : readers) {
      if (reader->failure == 0) continue;
      drain();
      throw system_failure("read " + source.name, reader->failure, reader->failure == EINVAL ? kDirectRemedy : "");
    }
    return time;
  });
  drain();
  // Reads go on between passes, and a pass ends when its time is up, so the rate is that of the whole run.
  const double seconds = to_seconds(run.timer.now() - start);
  Row row = make_row("read", timing, {}, team.size());
  for (const auto& reader : readers) {
    verify(reader->right, "read");
    row.details["bytes"] += static_cast<double>(reader->bytes);
  }
  row.bytes_per_second = row.details["bytes"] / seconds;
  row.details["reads_per_second"] = row.bytes_per_second / static_cast<double>(options.block_bytes);
  return {row};
}

}  // namespace pciemon::load
