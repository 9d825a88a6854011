#pragma once

#include "mapping/response.h"
#include "model/flow.h"
#include "model/machine.h"

/// The raw counts of one load of `verify`. A report keeps them, so they can be judged again anywhere.
namespace pciemon::verify {

/// Something that counts. All count bytes, at their documented scale.
struct Counter {
  enum class Kind { kBytes, kRequests, kFreeRunning, kHost, kOwn };

  Kind kind = Kind::kBytes;
  StackId unit{};        ///< A free-running unit has a number of its own, and a figure of the host only a socket.
  unsigned parts = 0;    ///< Bit p selects part p.
  std::size_t what = 0;  ///< A Flow, a HostFigure, or for a device's own count a Direction.

  auto operator<=>(const Counter&) const = default;
};

constexpr unsigned part_mask(int part) { return 1U << static_cast<unsigned>(part); }

/// A counter that did not run all the time has no time.
using Counts = std::map<Counter, Progress>;

struct Slice {
  double moved = 0;
  Counts counts;
};

/// Slices with and without load in turn, while one set of counters runs.
using Pass = std::vector<Slice>;

enum class LoadKind {
  kDriveRead,
  kScratchWrite,
  kUpload,
  kDownload,
  kRdmaLoop,
  kFoundTraffic,
  kLocalMemory,
  kRemoteMemory
};
inline constexpr std::array<std::string_view, 8> kLoadKindNames{
    "drive_read", "scratch_write", "upload", "download", "rdma_loop", "found_traffic", "local_memory", "remote_memory"};

struct Trial {
  LoadKind kind = LoadKind::kDriveRead;
  std::string port;     ///< Empty for a load on memory.
  std::string subject;  ///< "nvme0", or "socket0".
  std::optional<pci::Address> device;
  int socket = 0;                     ///< Of the memory.
  std::vector<Direction> directions;  ///< The load moves its bytes once in each of these.
  std::string why_not;                ///< Why it could not run.
  /// The first watches every stack. The others, if any, narrow the part down.
  std::vector<Pass> passes;
  bool has_no_other_way = false;  ///< Its bytes cannot but cross the card's link.
  bool may_work_later = false;    ///< It could not run, for a reason that may pass.
};

/// Of the sum of some counters.
mapping::Response response_of(const Pass& pass, const std::vector<Counter>& counters);

/// Those of this kind that a pass watched.
std::vector<Counter> counters_of(const Pass& pass, Counter::Kind kind);

/// Of the card's own count, in the load's first direction. Absent if it has none.
std::optional<mapping::Response> own_response_of(const Trial& trial);

/// Whether all its bytes are known to have crossed its card's link: it has no other way, or the own count has them.
bool has_crossed_the_link(const Trial& trial);

/// Where a load showed.
struct Sighting {
  std::optional<StackId> stack;  ///< The only one that follows the load.
  Flow flow = kDmaWrite;         ///< In which it rose most.
  unsigned possible_parts = 0;   ///< By the passes so far. None if they are unclear.
  bool all_stacks_are_silent = false;

  /// Present once a pass has watched that part alone.
  std::optional<int> part;
};

Sighting sighting_of(const Trial& trial, const Machine& machine);

}  // namespace pciemon::verify
