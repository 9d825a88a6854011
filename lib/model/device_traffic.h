#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "host/clock.h"
#include "model/flow.h"
#include "model/progress.h"
#include "pci/address.h"

namespace pciemon {

/// The kind of counter that a device's own figure comes from.
enum class CounterSource { kBlock, kNet, kRdma, kNvml };

inline std::string_view to_string(CounterSource source) {
  constexpr std::array<std::string_view, 4> kNames{"block", "net", "rdma", "nvml"};
  return kNames.at(static_cast<std::size_t>(source));
}

/// Some network drivers bring their counters up to date only every second or two.
inline constexpr Duration kLatestNetworkCount = std::chrono::milliseconds(2200);

/// What a device's driver says that it has moved. It is never added to a channel that sees the device.
struct DeviceTraffic {
  pci::Address address;
  CounterSource source = CounterSource::kBlock;
  PerDirection<double> bytes{};                            ///< Since pciemon first saw the device.
  std::optional<PerDirection<double>> bytes_per_second{};  ///< Since the reading before.
  TimePoint read_at{};
  Duration left_out{};  ///< The time whose bytes are missing, because a counter may have wrapped unseen.
  std::optional<std::uint64_t> replays{};  ///< Packets that a GPU had to send again.
};

/// Those of one device, from a list in the order of the addresses. A card's Ethernet and RDMA counters do not overlap.
std::span<const DeviceTraffic> readings_of(const std::vector<DeviceTraffic>& all, pci::Address device);

/// The sum of a device's sources, over the last round of readings. Absent for a device without counters.
std::optional<PerDirection<double>> own_rates(const std::vector<DeviceTraffic>& all, pci::Address device);

/// What a device moved between two rounds. Absent unless both have a reading, and a different one, of each source.
/// It is evidence of the mapping, which NVML is not: its counts have headers and peer traffic.
std::optional<PerDirection<Progress>> own_progress(const std::vector<DeviceTraffic>& before,
                                                   const std::vector<DeviceTraffic>& after, pci::Address device);

}  // namespace pciemon
