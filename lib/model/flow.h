#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>

namespace pciemon {

/// Who moves the data, and which way. A device starts DMA, and the CPU starts MMIO. Peer traffic goes from device to
/// device through the CPU, and is seen twice: at the device that starts it, and at the one that is read or written.
enum Flow : std::size_t {
  kDmaRead,
  kDmaWrite,
  kMmioRead,
  kMmioWrite,
  kPeerRead,
  kPeerWrite,
  kReadByPeer,
  kWrittenByPeer
};

inline constexpr std::size_t kFlowCount = 8;
inline constexpr std::array<Flow, kFlowCount> kFlows{kDmaRead,  kDmaWrite,  kMmioRead,   kMmioWrite,
                                                     kPeerRead, kPeerWrite, kReadByPeer, kWrittenByPeer};
inline constexpr std::array<Flow, 4> kHostFlows{kDmaRead, kDmaWrite, kMmioRead, kMmioWrite};

constexpr bool is_peer_flow(Flow flow) { return flow >= kPeerRead; }

template <typename T>
using PerFlow = std::array<T, kFlowCount>;

inline constexpr PerFlow<std::string_view> kFlowNames{"dma_read",  "dma_write",  "mmio_read",    "mmio_write",
                                                      "peer_read", "peer_write", "read_by_peer", "written_by_peer"};

/// The two wires of a link.
enum Direction : std::size_t { kToDevice, kFromDevice };

inline constexpr std::array<Direction, 2> kDirections{kToDevice, kFromDevice};

template <typename T>
using PerDirection = std::array<T, 2>;

using DirectionValues = PerDirection<std::optional<double>>;
inline constexpr PerDirection<std::string_view> kDirectionNames{"to_device", "from_device"};

/// Whether a flow's payload loads this wire. MMIO reads load neither here: after Skylake, Intel's sources disagree on
/// what their event counts, and one reading would count DMA reads twice.
constexpr bool travels(Flow flow, Direction direction) {
  if (direction == kToDevice)
    return flow == kDmaRead || flow == kMmioWrite || flow == kPeerRead || flow == kWrittenByPeer;
  return flow == kDmaWrite || flow == kPeerWrite || flow == kReadByPeer;
}

/// The flow without which nothing is known of a wire's load.
constexpr Flow dma_flow(Direction direction) { return direction == kToDevice ? kDmaRead : kDmaWrite; }

}  // namespace pciemon
