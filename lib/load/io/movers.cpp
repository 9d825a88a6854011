#include "load/movers.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "host/descriptor.h"
#include "host/error.h"
#include "load/cpu/stream.h"
#include "load/io/opencl.h"
#include "load/io/verbs.h"

namespace pciemon::load {
namespace {

// Large enough for commands and descriptors not to matter, and small enough for a slow disk to end a slice on time.
constexpr std::size_t kPieceBytes = std::size_t{1} << 20U;
constexpr std::size_t kLargePieceBytes = 16 * kPieceBytes;
constexpr std::size_t kScratchBytes = 64 * kPieceBytes;

Mover repeating(std::size_t bytes, std::function<void()> move_a_piece) {
  return [bytes, move = std::move(move_a_piece)](Duration time) {
    const TimePoint end = SteadyClock().now() + time;
    double moved = 0;
    do {
      move();
      moved += static_cast<double>(bytes);
    } while (SteadyClock().now() < end);
    return moved;
  };
}

// Goes through the file piece by piece, and starts again at its end.
struct DirectFile {
  DirectFile(const std::string& path, int flags)
      : name(path), file(::open(path.c_str(), flags | O_DIRECT | O_CLOEXEC, S_IRUSR | S_IWUSR)) {
    if (!file) throw system_failure("open " + name, errno);
  }

  off_t next_offset() { return static_cast<off_t>(pieces_done++ % pieces * kPieceBytes); }

  void check(ssize_t done, std::string_view operation) const {
    if (done != static_cast<ssize_t>(kPieceBytes))
      throw system_failure(fmt::format("{} {}", operation, name), done < 0 ? errno : EIO);
  }

  std::string name;
  Descriptor file;
  Pages piece{kPieceBytes};
  std::size_t pieces = 0;
  std::size_t pieces_done = 0;
};

Mover gpu_mover(const std::string& choice, bool uploads) {
  const auto device = std::make_shared<OpenCl>(choice);
  const auto move = [device, uploads, host = device->allocate_pinned(kLargePieceBytes),
                     buffer = device->allocate(kLargePieceBytes)](bool first) {
    if (uploads || first) device->write(buffer, host.get(), kLargePieceBytes);
    if (!uploads) device->read(buffer, host.get(), kLargePieceBytes);
  };
  move(true);  // the first time, the driver also sets up its page tables
  return repeating(kLargePieceBytes, [move] { move(false); });
}

std::vector<Cpu> cpus_of_node(const FileTree& sysfs, int node) {
  std::vector<Cpu> cpus = choose_cpus(sysfs, std::nullopt);
  std::erase_if(cpus, [&](const Cpu& cpu) { return cpu.node != node; });
  if (cpus.empty()) throw unavailable(fmt::format("this process may use no CPU of NUMA node {}", node));
  return cpus;
}

}  // namespace

Mover disk_reader(const std::string& path) {
  const auto disk = std::make_shared<DirectFile>(path, O_RDONLY);
  disk->pieces = static_cast<std::size_t>(std::max<off_t>(::lseek(disk->file.get(), 0, SEEK_END), 0)) / kPieceBytes;
  if (disk->pieces == 0) throw unavailable(path + " is too small");
  return repeating(kPieceBytes, [disk] {
    disk->check(::pread(disk->file.get(), disk->piece.as<void>(), kPieceBytes, disk->next_offset()), "read");
  });
}

Mover scratch_writer(const std::string& folder) {
  const auto scratch = std::make_shared<DirectFile>(folder, O_TMPFILE | O_WRONLY | O_EXCL);
  scratch->pieces = kScratchBytes / kPieceBytes;
  // So that no file system compresses it.
  std::generate_n(scratch->piece.as<std::uint64_t>(), kPieceBytes / 8, std::mt19937_64(std::random_device()()));
  const auto write = [scratch] {
    scratch->check(::pwrite(scratch->file.get(), scratch->piece.as<void>(), kPieceBytes, scratch->next_offset()),
                   "write a scratch file in");
  };
  for (std::size_t piece = 0; piece < scratch->pieces; ++piece) write();  // later writes allocate nothing
  if (::fdatasync(scratch->file.get()) != 0) throw system_failure("write a scratch file in " + folder, errno);
  return repeating(kPieceBytes, write);
}

Mover gpu_uploader(const std::string& device) { return gpu_mover(device, true); }

Mover gpu_downloader(const std::string& device) { return gpu_mover(device, false); }

Mover rdma_looper(const std::string& device) {
  const auto loop = std::make_shared<RdmaLoop>(device, kPieceBytes);
  return repeating(kPieceBytes * RdmaLoop::kMessagesInABatch, [loop] { loop->move_a_batch(RdmaOperation::kWrite); });
}

Mover memory_copier(int node_of_cpus, int node_of_memory) {
  const DiskTree sysfs("/sys");
  const DiskTree procfs("/proc");
  // By STREAM's rule, the arrays are four times the caches of all CPUs.
  const Run run{sysfs, procfs, choose_cpus(sysfs, std::nullopt)};
  const auto slices = static_cast<std::size_t>(array_bytes(run)) / kLargePieceBytes + 1;
  const std::size_t bytes = slices * kLargePieceBytes;
  run.require_memory(2 * static_cast<double>(bytes));
  const Pages from(bytes);
  const Pages to(bytes);
  Team({cpus_of_node(sysfs, node_of_memory).front()}).run([&](std::size_t /*thread*/) {
    for (const Pages& array : {from, to}) std::fill_n(array.as<double>(), bytes / sizeof(double), 1.0);
  });
  const auto team = std::make_shared<Team>(cpus_of_node(sysfs, node_of_cpus));
  return repeating(kLargePieceBytes, [from, to, team, slices, slices_done = std::size_t{0}]() mutable {
    constexpr std::size_t kElements = kLargePieceBytes / sizeof(double);
    const std::size_t first = slices_done++ % slices * kElements;
    team->run([&](std::size_t thread) {
      const Range own = team->share(kElements / kStreamBlock, thread, kStreamBlock);
      const double* source = from.as<double>() + first + own.begin;
      stream_pass({StreamPass::kCopy, to.as<double>() + first + own.begin, source, source, own.end - own.begin});
    });
  });
}

}  // namespace pciemon::load
