#include "devices/meter.h"

#include <utility>

namespace pciemon::devices {
namespace {

// Some drivers bring their counters up to date only every two seconds.
constexpr double kOldestCounterSeconds = 2;
// A low reading is most often a slip of the driver's. Waiting for that to pass loses nothing.
constexpr Duration kLongestSlip = std::chrono::milliseconds(2500);
constexpr Duration kMemoryOfACounterThatLeft = std::chrono::hours(1);

}  // namespace

bool Meter::has_fallen(const Counts& counts) const {
  return std::ranges::any_of(counts, [&](const auto& count) {
    const auto mark = marks_.find(count.first->identity);
    return mark != marks_.end() && !std::ranges::equal(count.second, mark->second.bytes, std::greater_equal());
  });
}

// Returns whether what it has added is just what moved since the function's last reading.
bool Meter::add(const Counter& counter, const PerDirection<std::uint64_t>& bytes, TimePoint now, double ceiling) {
  Mark& mark = marks_.try_emplace(counter.identity, Mark{bytes, now}).first->second;
  const double most = ceiling * (to_seconds(now - mark.time) + kOldestCounterSeconds);
  bool is_exact = std::exchange(mark.time, now) == totals_.read_at;

  std::optional<PerDirection<double>>& of_source = totals_.by_source.at(counter.source);
  if (!of_source) of_source.emplace();
  for (const Direction direction : kDirections) {
    const std::uint64_t before = std::exchange(mark.bytes.at(direction), bytes.at(direction));
    std::uint64_t moved = bytes.at(direction) - std::min(before, bytes.at(direction));
    // A counter that falls has restarted, or its driver answers too little for a while and then jumps back. Nothing
    // tells the two apart, so a jump that would undo a fall is not taken for traffic.
    std::vector<std::uint64_t>& falls = mark.falls.at(direction);
    if (bytes.at(direction) < before) falls.push_back(before - bytes.at(direction));
    for (; !falls.empty() && moved >= falls.back(); falls.pop_back()) moved -= falls.back();
    if (static_cast<double>(moved) > most) moved = 0;

    is_exact = is_exact && before + moved == bytes.at(direction);
    of_source->at(direction) += static_cast<double>(moved);
    totals_.bytes.at(direction) += static_cast<double>(moved);
  }
  return is_exact;
}

std::optional<DeviceTraffic> Meter::read(const FileTree& sysfs, const std::vector<pci::ClassDevice>& class_devices,
                                         const Clock& clock, double ceiling) {
  if (class_devices != class_devices_) {
    counters_ = find_counters(sysfs, totals_.address, class_devices);
    class_devices_ = class_devices;
    std::erase_if(marks_,
                  [&](const auto& mark) { return totals_.read_at - mark.second.time > kMemoryOfACounterThatLeft; });
  }
  Counts counts;
  for (const Counter& counter : counters_) {
    const auto bytes = read_bytes(sysfs, counter);
    if (bytes) counts.emplace_back(&counter, *bytes);
    // The interfaces of virtual functions leave for containers all the time.
    if (!bytes && !counter.is_of_virtual_function) return std::nullopt;
  }
  const TimePoint now = clock.now();
  if (counts.empty() || (now - totals_.read_at < kLongestSlip && has_fallen(counts))) return std::nullopt;

  const PerDirection<double> before = totals_.bytes;
  const Duration time = marks_.empty() ? Duration::zero() : now - totals_.read_at;
  bool is_exact = true;
  for (const auto& [counter, bytes] : counts) is_exact = add(*counter, bytes, now, ceiling) && is_exact;

  totals_.read_at = now;
  if (!is_exact) totals_.left_out += time;
  for (const Direction direction : kDirections) {
    const Progress moved{totals_.bytes.at(direction) - before.at(direction), time};
    totals_.bytes_per_second.at(direction) =
        is_exact && time > Duration::zero() ? std::optional(moved.rate()) : std::nullopt;
  }
  return totals_;
}

}  // namespace pciemon::devices
