#pragma once

#include <optional>

#include <algorithm>
#include <string_view>
#include <vector>

#include "host/clock.h"
#include "model/flow.h"
#include "model/progress.h"
#include "pci/address.h"

namespace pciemon {

/// The kind of counter that a device's own figure comes from.
enum CounterSource : std::size_t { kBlockCounter, kNetCounter, kRdmaCounter, kNvmlCounter };
inline constexpr std::array<std::string_view, 4> kCounterSourceNames{"block", "net", "rdma", "nvml"};

/// Some network drivers bring their counters up to date only every second or two.
inline constexpr Duration kLatestNetworkCount = std::chrono::milliseconds(2200);

/// What the drivers of a PCI function say that it has moved since pciemon first saw it. It never steps back.
struct DeviceTraffic {
  pci::Address address;
  PerDirection<double> bytes{};
  /// The parts of `bytes`. A card's Ethernet and RDMA counters do not overlap.
  std::array<std::optional<PerDirection<double>>, kCounterSourceNames.size()> by_source{};
  DirectionValues bytes_per_second{};  ///< Since the reading before.
  TimePoint read_at{};
  Duration left_out{};  ///< The time whose bytes are not known, because a counter wrapped, restarted or was new.
  std::optional<std::uint64_t> replays{};  ///< Packets that a GPU had to send again.

  [[nodiscard]] Progress progress(Direction direction) const {
    return {bytes.at(direction), read_at.time_since_epoch() - left_out};
  }
};

/// Finds a device in a list that is in the order of the addresses. Null if it has no reading.
inline const DeviceTraffic* find_device(const std::vector<DeviceTraffic>& all, pci::Address device) {
  const auto found = std::ranges::lower_bound(all, device, {}, &DeviceTraffic::address);
  return found != all.end() && found->address == device ? &*found : nullptr;
}

}  // namespace pciemon
