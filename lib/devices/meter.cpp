#include "devices/meter.h"

#include <set>
#include <utility>

namespace pciemon::devices {
namespace {

// Some drivers bring their counters up to date only every two seconds.
constexpr double kOldestCounterSeconds = 2;

std::string key_of(const Counter& counter) { return counter.folder + "/" + std::string(counter.files.front()); }

}  // namespace

void Meter::follow(const FileTree& sysfs, const std::vector<pci::ClassDevice>& class_devices) {
  if (class_devices == class_devices_) return;
  counters_ = find_counters(sysfs, address_, class_devices);
  class_devices_ = class_devices;
  std::set<std::string> present;
  for (const Counter& counter : counters_) present.insert(key_of(counter));
  std::erase_if(last_readings_, [&](const auto& reading) { return !present.contains(reading.first); });
}

// A driver may answer too little, or 0, while it resets its card. Then it goes on from the old count or from the lower
// one.
double Meter::Count::advance_to(std::uint64_t now, double most) {
  const bool has_restarted = now > 0 && now < value / 2 && static_cast<double>(now) <= most;
  const bool goes_on_from_a_dip = dip && now > *dip && now < value;
  if (now < value && !has_restarted && !goes_on_from_a_dip) {
    dip = now;
    return 0;
  }
  const auto moved = static_cast<double>(now - (goes_on_from_a_dip ? *dip : has_restarted ? 0 : value));
  *this = {now};
  return moved <= most ? moved : 0;
}

PerDirection<double> Meter::growth_of(const Counter& counter, const PerDirection<std::uint64_t>& bytes, TimePoint now,
                                      double ceiling) {
  Reading& last = last_readings_.try_emplace(key_of(counter), Reading{{{{bytes[0]}, {bytes[1]}}}, now}).first->second;
  const double most = ceiling * (to_seconds(now - std::exchange(last.time, now)) + kOldestCounterSeconds);
  PerDirection<double> growth{};
  for (const Direction direction : kDirections)
    growth.at(direction) = last.counts.at(direction).advance_to(bytes.at(direction), most);
  return growth;
}

std::vector<DeviceTraffic> Meter::read(const FileTree& sysfs, const std::vector<pci::ClassDevice>& class_devices,
                                       const Clock& clock, double ceiling) {
  follow(sysfs, class_devices);
  std::map<CounterSource, PerDirection<double>> growth_by_source;
  for (const Counter& counter : counters_) {
    const auto bytes = read_bytes(sysfs, counter);
    if (!bytes) continue;
    const PerDirection<double> growth = growth_of(counter, *bytes, clock.now(), ceiling);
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
