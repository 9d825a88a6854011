#pragma once

#include <vector>

#include "fabric/fabric.h"
#include "model/flow.h"
#include "model/progress.h"
#include "perf/perf.h"

namespace pciemon::fabric {

inline constexpr std::array<Flow, 2> kCountedFlows{kDmaRead, kDmaWrite};

/// Whose memory the DMA goes to, as seen from the complex. The values are bits of the umask.
enum class Memory : unsigned { kLocal = 0x400, kRemote = 0x800, kBoth = 0xc00 };

/// The events of one group: for each memory, the reads and then the writes.
struct DmaEvents {
  std::vector<Memory> memories;

  /// What it takes to count all the DMA of a complex. For all complexes, that is each of a socket's 16 counters.
  static DmaEvents for_all_dma(const Generation& generation);

  [[nodiscard]] std::vector<perf::Event> encode(const perf::Pmu& pmu, int complex) const;
  [[nodiscard]] Progress bytes_of(const perf::GroupCounts& reading, Flow flow) const;
  /// Reads and writes together. Absent if these events do not tell.
  [[nodiscard]] std::optional<Progress> remote_bytes_of(const perf::GroupCounts& reading) const;
};

}  // namespace pciemon::fabric
