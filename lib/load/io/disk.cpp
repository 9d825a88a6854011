#include "load/io/disk.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>

#include <algorithm>
#include <list>
#include <random>
#include <span>

#include "host/error.h"
#include "load/circumstances.h"
#include "load/io/direct_reader.h"

namespace pciemon::load {
namespace {

constexpr std::size_t kSector = 512;
constexpr Duration kLongestPass = std::chrono::milliseconds(100);
constexpr double kDefaultScratchBytes = 0x1p30;
constexpr const char* kDirectRemedy =
    "the file system must allow direct I/O, and --block-size must be a multiple of its sector size";

// The scratch file never has a name, so nothing is left of it however the process ends.
void fill_scratch(const Run& run, DiskSource& source, std::size_t block_bytes) {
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

DiskSource open_source(const Run& run, const std::string& name, std::size_t block_bytes) {
  struct stat status {};
  struct statfs file_system {};
  const char* path = name.c_str();
  if (::stat(path, &status) != 0 || ::statfs(path, &file_system) != 0) throw system_failure("read " + name, errno);
  DiskSource source{{}, name, 0, S_ISDIR(status.st_mode)};
  if (!S_ISBLK(status.st_mode) &&
      ((!source.is_scratch && !S_ISREG(status.st_mode)) || file_system.f_type == TMPFS_MAGIC)) {
    throw Error(fmt::format("cannot read {}: it is not a block device, nor a file or folder on a disk", name));
  }
  source.file = Descriptor(::open(
      path, O_DIRECT | O_CLOEXEC | (source.is_scratch ? O_TMPFILE | O_RDWR | O_EXCL : O_RDONLY), S_IRUSR | S_IWUSR));
  if (!source.file)
    throw system_failure("open " + name, errno, errno == EINVAL || errno == EOPNOTSUPP ? kDirectRemedy : "");
  if (source.is_scratch) {
    fill_scratch(run, source, block_bytes);
  } else {
    const auto bytes = static_cast<double>(std::max<off_t>(::lseek(source.file.get(), 0, SEEK_END), 0));
    source.blocks = static_cast<std::size_t>(std::min(bytes, run.size.value_or(bytes))) / block_bytes;
  }
  if (source.blocks == 0)
    throw Error(fmt::format("cannot read {}: there is less than one block of {} bytes", name, block_bytes));
  return source;
}

// A file system answers the read of a hole by itself.
bool has_holes(const DiskSource& source, std::size_t block_bytes) {
  const off_t hole = ::lseek(source.file.get(), 0, SEEK_HOLE);
  return hole >= 0 && static_cast<std::size_t>(hole) < source.blocks * block_bytes;
}

using Readers = std::vector<std::unique_ptr<DirectReader>>;

Timing read_for_the_duration(const Run& run, const DiskOptions& options, Team& team, const Readers& readers) {
  const double paced_reads = run.units_per_paced_pass({static_cast<double>(options.block_bytes * team.size()), 0});
  const auto per_pass = static_cast<std::size_t>(std::clamp(paced_reads, 1.0, 1e9));
  const Work work{static_cast<double>(per_pass * options.block_bytes * team.size()), 0};
  const TimePoint start = run.timer.now();
  const Timing timing = repeat(run, "read", run.duration, work, [&] {
    const TimePoint until = SteadyClock().now() + std::min(kLongestPass, run.duration);
    const Duration time = team.run([&](std::size_t thread) {
      readers[thread]->read(per_pass, until);  // without a rate, only the time ends the pass
      // No read may run ahead of a held rate, and no latency may include the pause.
      if (run.rate) readers[thread]->drain();
    });
    for (const auto& reader : readers) {
      if (reader->failure != 0)
        throw system_failure("read " + reader->source.name, reader->failure,
                             reader->failure == EINVAL ? kDirectRemedy : "");
    }
    return time;
  });
  // Each has its own end, or a fast drive's rate would include the wait for a slow one's queue.
  team.run([&](std::size_t thread) {
    readers[thread]->drain();
    readers[thread]->seconds = to_seconds(run.timer.now() - start);
  });
  return timing;
}

}  // namespace

Report run_disk(const Run& run, const DiskOptions& options) {
  if (options.block_bytes == 0 || options.block_bytes % kSector != 0 || options.block_bytes > std::size_t{1} << 30U) {
    throw Error(fmt::format("--block-size: expected a multiple of {} bytes up to 1GiB, such as 128KiB, found {} bytes",
                            kSector, options.block_bytes));
  }
  const std::size_t threads_each = run.cpus.size();
  run.require_memory(static_cast<double>(options.block_bytes * options.depth * threads_each * options.paths.size()));
  Report report{.device = printable(join(options.paths, ", ")), .verified = false};
  std::list<DiskSource> sources;
  Readers readers;
  for (const std::string& path : options.paths) {
    const DiskSource& source = sources.emplace_back(open_source(run, path, options.block_bytes));
    if (has_holes(source, options.block_bytes))
      report.notes.push_back(printable(path) +
                             " is sparse or unwritten, and reads of its holes never reach the drive.");
    for (std::size_t thread = 0; thread < threads_each; ++thread) {
      const std::size_t first_block = options.first_byte / options.block_bytes + source.blocks * thread / threads_each;
      readers.push_back(std::make_unique<DirectReader>(options, source, first_block));
    }
  }
  // Readers are not pinned. They are fastest near the drive's interrupts, and the scheduler moves them there.
  Team team(std::vector<Cpu>(readers.size()), false);
  const Timing timing = read_for_the_duration(run, options, team, readers);

  // Reads go on between passes, and a pass ends when its time is up, so the rate is that of the whole run.
  const auto add_row = [&](const std::string& name, std::span<const std::unique_ptr<DirectReader>> of) {
    Row& row = report.rows.emplace_back(make_row(name, timing, {}, of.size()));
    Latencies latencies;
    for (const auto& reader : of) {
      latencies.add(reader->latencies);
      verify(reader->right, name);
      row.details["bytes"] += static_cast<double>(reader->bytes);
      row.bytes_per_second += static_cast<double>(reader->bytes) / reader->seconds;
    }
    row.details["reads_per_second"] = row.bytes_per_second / static_cast<double>(options.block_bytes);
    for (const auto& [key, share] :
         {std::pair{"latency_p50_seconds", 0.5}, {"latency_p99_seconds", 0.99}, {"latency_p999_seconds", 0.999}}) {
      if (const auto seconds = latencies.percentile(share)) row.details[key] = *seconds;
    }
  };
  for (std::size_t i = 0; options.paths.size() > 1 && i < options.paths.size(); ++i)
    add_row("read " + printable(options.paths[i]), std::span(readers).subspan(i * threads_each, threads_each));
  add_row("read", readers);
  if (has_read_limit(run.sysfs, run.procfs))
    report.notes.emplace_back("A cgroup limits this process's reads of some disk.");
  return report;
}

}  // namespace pciemon::load
