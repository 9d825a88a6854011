#pragma once

#include <optional>
#include <string_view>

#include "host/clock.h"
#include "model/flow.h"
#include "pci/address.h"

namespace pciemon {

/// The kind of kernel counter that a device's own figure comes from.
enum class CounterSource { kBlock, kNet, kRdma };

inline std::string_view to_string(CounterSource source) {
  constexpr std::array<std::string_view, 3> kNames{"block", "net", "rdma"};
  return kNames.at(static_cast<std::size_t>(source));
}

/// What a device's driver says that it has moved. It is never added to a port's bytes, or scaled to them.
struct DeviceTraffic {
  pci::Address address;
  CounterSource source = CounterSource::kBlock;
  PerDirection<double> bytes{};                            ///< Since pciemon first saw the device.
  std::optional<PerDirection<double>> bytes_per_second{};  ///< Since the reading before.
  TimePoint read_at{};
};

}  // namespace pciemon
