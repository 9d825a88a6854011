#pragma once

#include <array>
#include <string_view>

namespace pciemon {

/// What is counted on the host's side of a device's path. The first four are bytes, and the others are events.
enum HostFigure : std::size_t {
  kUpiSent,
  kDramRead,
  kDramWrite,
  kDramCeiling,  ///< No count: what the channels in use would carry at the generation's top speed.
  // Requests of devices at a sample of the cache's slices. Only their ratios mean anything.
  kIoReads,
  kIoReadMisses,
  kIoWrites,
  kIoWriteMisses,
  kIoToLocalMemory,
  kIoToRemoteMemory,
  // For each stack.
  kIommuMisses,
  kIommuWalkReads,
  kConfiguredEvent,  ///< It has a name of its own.
};

inline constexpr std::array<std::string_view, 12> kHostFigureNames{
    "upi_sent",  "dram_read",       "dram_write",         "dram_ceiling",        "io_reads",     "io_read_misses",
    "io_writes", "io_write_misses", "io_to_local_memory", "io_to_remote_memory", "iommu_misses", "iommu_walk_reads"};

}  // namespace pciemon
