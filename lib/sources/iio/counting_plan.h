#pragma once

#include <string>
#include <vector>

#include "model/flow.h"
#include "model/place.h"

/// Which events each counter unit opens, in which groups, and what for. docs/architecture.md says how they are used.
namespace pciemon {

/// Bit p selects part p. The traffic of all selected parts adds up in one counter.
using PartMask = unsigned;

constexpr PartMask mask_of(int part) { return 1U << static_cast<unsigned>(part); }
constexpr PartMask all_parts(int parts) { return mask_of(parts) - 1; }

enum class Measure {
  kBytes,     ///< The 4-byte events, which are the truth, and of which a unit can count few at once.
  kRequests,  ///< Requests of up to 64 bytes. They can use other counters, and so serve as a proxy.
};

struct PlannedEvent {
  Measure measure = Measure::kBytes;
  std::vector<Flow> flows;  ///< Their sum is counted.
  PartMask parts = 0;
  /// A guard sums flows or parts that are expected to be silent. Zero proves that all were; more asks for a closer
  /// look.
  bool is_guard = false;
};

enum class Purpose {
  kDmaAndMmio,       ///< The DMA and MMIO bytes of one port.
  kPeerFlows,        ///< The peer bytes of one port.
  kLonePortBase,     ///< The DMA and MMIO writes of a port alone on its stack, which leaves one counter free.
  kMmioReads,        ///< For that free counter.
  kPeerGuard,        ///< For that free counter too.
  kReadWatch,        ///< The DMA reads of four ports: two in bytes, and two in requests.
  kReadCalibration,  ///< The DMA reads of two ports, in both bytes and requests.
  kSharedGuard,      ///< Peer traffic on any part, and any traffic on the parts without a device.
  kRestGuard,        ///< Any traffic on any part.
  kCustom,           ///< One event from the configuration, or of the IOMMU.
};

enum class GroupUse { kReserve, kMultiplexed, kAlwaysOn };

struct PlannedGroup {
  Purpose purpose = Purpose::kDmaAndMmio;
  PartMask parts = 0;                  ///< All that its events select.
  std::vector<PlannedEvent> events{};  ///< None for a custom event.
  std::string custom_name{};
  bool fits_beside_base = false;  ///< Of a custom event: whether it can use a lone port's free counter.
  bool is_iommu = false;
  bool is_paused = false;
  GroupUse use = GroupUse::kReserve;
};

/// A counter beside the programmable ones, which is always on, and moves with one flow of one part.
struct FreeRunningEvent {
  Flow flow = kDmaWrite;
  int part = 0;
};

struct UnitPlan {
  StackId stack;
  PartMask all_parts = 0;
  std::vector<PlannedGroup> groups;
  std::vector<FreeRunningEvent> free_running;  ///< None where proxies are not used.
};

using CountingPlan = std::vector<UnitPlan>;

}  // namespace pciemon
