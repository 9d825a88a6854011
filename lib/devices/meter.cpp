#include "devices/meter.h"

#include <set>

namespace pciemon::devices {
namespace {

// Twice what a Gen6 x16 link carries. Some drivers bring their counters up to date only every two seconds.
constexpr double kImpossibleBytesPerSecond = 256e9;
constexpr double kOldestCounterSeconds = 2;

std::string key_of(const Counter& counter) { return counter.folder + "/" + std::string(counter.files.front()); }

}  // namespace

void Meter::follow(const FileTree& sysfs, const std::vector<pci::ClassDevice>& class_devices) {
  if (class_devices == class_devices_) return;
  counters_ = find_counters(sysfs, class_devices);
  class_devices_ = class_devices;
  std::set<std::string> present;
  for (const Counter& counter : counters_) present.insert(key_of(counter));
  std::erase_if(last_readings_, [&](const auto& reading) { return !present.contains(reading.first); });
}

PerDirection<double> Meter::growth_of(const Counter& counter, const Reading& now) {
  Reading& last = last_readings_.try_emplace(key_of(counter), now).first->second;
  const double most = kImpossibleBytesPerSecond * (to_seconds(now.time - last.time) + kOldestCounterSeconds);
  PerDirection<double> growth{};
  for (const Direction direction : kDirections) {
    const std::uint64_t count = now.bytes.at(direction);
    std::uint64_t& before = last.bytes.at(direction);
    // A driver may answer 0 while it resets its card, and then go on from the old count.
    if (count == 0) continue;
    const auto moved = static_cast<double>(count >= before ? count - before : count);  // a fall is a restart
    if (moved <= most) growth.at(direction) = moved;
    before = count;
  }
  last.time = now.time;
  return growth;
}

std::vector<DeviceTraffic> Meter::read(const FileTree& sysfs, const std::vector<pci::ClassDevice>& class_devices,
                                       const Clock& clock) {
  follow(sysfs, class_devices);
  std::map<CounterSource, PerDirection<double>> growth_by_source;
  for (const Counter& counter : counters_) {
    const auto bytes = read_bytes(sysfs, counter);
    if (!bytes) continue;
    const PerDirection<double> growth = growth_of(counter, {*bytes, clock.now()});
    for (const Direction direction : kDirections)
      growth_by_source[counter.source].at(direction) += growth.at(direction);
  }

  const TimePoint now = clock.now();
  std::vector<DeviceTraffic> traffic;
  for (const auto& [source, growth] : growth_by_source) {
    DeviceTraffic& total = totals_.try_emplace(source, DeviceTraffic{address_, source, {}, {}, now}).first->second;
    for (const Direction direction : kDirections) total.bytes.at(direction) += growth.at(direction);
    if (const double seconds = to_seconds(now - total.read_at); seconds > 0)
      total.bytes_per_second = PerDirection<double>{growth[kToDevice] / seconds, growth[kFromDevice] / seconds};
    total.read_at = now;
    traffic.push_back(total);
  }
  return traffic;
}

}  // namespace pciemon::devices
