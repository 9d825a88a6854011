#include "model/device_traffic.h"

#include <algorithm>
#include <span>

namespace pciemon {

std::span<const DeviceTraffic> readings_of(const std::vector<DeviceTraffic>& all, pci::Address device) {
  const auto [first, last] =
      std::equal_range(all.begin(), all.end(), DeviceTraffic{.address = device},
                       [](const DeviceTraffic& a, const DeviceTraffic& b) { return a.address < b.address; });
  return {first, last};
}

std::optional<PerDirection<double>> own_rates(const std::vector<DeviceTraffic>& all, pci::Address device) {
  const auto readings = readings_of(all, device);
  if (readings.empty()) return std::nullopt;
  PerDirection<double> sum{};
  for (const DeviceTraffic& reading : readings) {
    if (!reading.bytes_per_second) return std::nullopt;
    for (const Direction direction : kDirections) sum.at(direction) += reading.bytes_per_second->at(direction);
  }
  return sum;
}

std::optional<PerDirection<Progress>> own_progress(const std::vector<DeviceTraffic>& before,
                                                   const std::vector<DeviceTraffic>& after, pci::Address device) {
  const auto earlier = readings_of(before, device);
  const auto later = readings_of(after, device);
  if (later.empty() || later.size() != earlier.size()) return std::nullopt;
  PerDirection<Progress> sum;
  for (std::size_t i = 0; i < later.size(); ++i) {
    if (later[i].source == CounterSource::kNvml) return std::nullopt;
    if (later[i].source != earlier[i].source || later[i].read_at <= earlier[i].read_at) return std::nullopt;
    for (const Direction direction : kDirections) {
      const double moved = later[i].bytes.at(direction) - earlier[i].bytes.at(direction);
      if (moved < 0) return std::nullopt;  // the device was replaced
      sum.at(direction) = {sum.at(direction).amount + moved, later[i].read_at - earlier[i].read_at};
    }
  }
  return sum;
}

}  // namespace pciemon
