#pragma once

#include "model/flow.h"
#include "model/host_figure.h"
#include "sim/board.h"

/// What the simulated silicon makes of an event's encoding. Nothing here comes from lib/iio, so a mistake there shows.
namespace pciemon::sim {

/// The bit of one flow of one part, in a set of a stack's sources.
constexpr std::size_t source_index(int part, Flow flow) { return flow * 8 + static_cast<std::size_t>(part); }
constexpr std::uint64_t source_bit(int part, Flow flow) { return std::uint64_t{1} << source_index(part, flow); }

struct Selection {
  std::uint64_t sources = 0;
  double bytes_per_count = 4;
  bool counts_requests = false;  ///< Instead of bytes.
  unsigned config_read_parts = 0;
};

/// How many counters some events need.
struct CounterDemand {
  int low = 0;   ///< Counters 0 and 1, which event 0x83 needs.
  int high = 0;  ///< Counters 2 and 3, which event 0xc0 needs.
  int any = 0;
  int of_a_fabric = 0;

  [[nodiscard]] bool fits() const { return low <= 2 && high <= 2 && low + high + any <= 4 && of_a_fabric <= 16; }
  void operator+=(const CounterDemand& other) {
    low += other.low;
    high += other.high;
    any += other.any;
    of_a_fabric += other.of_a_fabric;
  }
};

Selection decode_programmable(const Processor& processor, const perf::Event& event);
/// Absent for an encoding that the kernel refuses.
std::optional<Selection> decode_free_running(const Processor& processor, const perf::Event& event);
Selection decode_ring_port(const perf::Event& event);
Selection decode_upi(const perf::Event& event);

/// The host's side has a source for each HostFigure, and another for the writes to local and to remote memory.
inline constexpr std::size_t kWritesAfterReads = 16;
Selection decode_memory(const Processor& processor, const perf::Event& event);
Selection decode_slice(const Processor& processor, const perf::Event& event);
/// Absent for any other event of a stack.
std::optional<Selection> decode_iommu(const Processor& processor, const perf::Event& event);

/// A root complex has no parts. Its DMA to the other socket's memory is set as this part's, and the rest as part 0's.
inline constexpr int kPartOfRemoteDma = 1;
/// The complex whose beats an event of the fabric counts, and which of them.
std::pair<int, Selection> decode_fabric(const Processor& processor, const perf::Event& event);

CounterDemand counters_needed(const Processor& processor, const perf::Event& event);

}  // namespace pciemon::sim
