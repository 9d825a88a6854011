#pragma once

#include <array>
#include <string_view>

namespace pciemon {

/// What is counted on the host's side of a device's path. The first five and kRemoteDma are bytes, and the others are
/// events.
enum HostFigure : std::size_t {
  kUpiSent,
  kDramRead,
  kDramWrite,
  kDramCeiling,  ///< No count: what the channels in use would carry at their speed.
  kUpiCeiling,   ///< The same for the links to other sockets.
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
  // The devices' requests at the stack's ring port (IRP), the cycles that they waited there, and its clock.
  kInboundReads,
  kInboundReadCycles,
  kInboundWrites,
  kInboundCycles,  ///< Of reads and writes together.
  kInboundClock,
  kRemoteDma,        ///< Bytes that the stack read from or wrote to another socket's memory.
  kConfiguredEvent,  ///< It has a name of its own.
};

inline constexpr std::array<std::string_view, 19> kHostFigureNames{
    "upi_sent",         "dram_read",          "dram_write",          "dram_ceiling",
    "upi_ceiling",      "io_reads",           "io_read_misses",      "io_writes",
    "io_write_misses",  "io_to_local_memory", "io_to_remote_memory", "iommu_misses",
    "iommu_walk_reads", "inbound_reads",      "inbound_read_cycles", "inbound_writes",
    "inbound_cycles",   "inbound_clock",      "remote_dma"};

constexpr bool is_of_a_stack(HostFigure figure) { return figure >= kIommuMisses && figure < kConfiguredEvent; }

}  // namespace pciemon
