#include "devices/meter.h"

#include <functional>
#include <utility>

namespace pciemon::devices {
namespace {

// Some drivers bring their counters up to date only every two seconds.
constexpr double kOldestCounterSeconds = 2;
// A low reading is most often a slip of the driver's. Waiting for that to pass loses nothing.
constexpr Duration kLongestSlip = std::chrono::milliseconds(2500);
// A counter that is summed over queues without a lock can step back by a few packets.
constexpr std::uint64_t kHarmlessFall = 100'000;
// For this long after a fall, a count that stands still is no sign of idleness.
constexpr Duration kLongestStuckAnswer = std::chrono::seconds(30);
constexpr Duration kMemoryOfACounterThatLeft = std::chrono::hours(1);

bool has_fallen_from(std::uint64_t before, std::uint64_t now) { return before > now + kHarmlessFall; }

}  // namespace

bool Meter::has_fallen(const Counts& counts) const {
  return std::ranges::any_of(counts, [&](const auto& count) {
    const auto mark = marks_.find(count.first->identity);
    return mark != marks_.end() && !std::ranges::equal(mark->second.bytes, count.second, std::not_fn(has_fallen_from));
  });
}

// Absent if what has moved since the counter's last reading cannot be known.
std::optional<PerDirection<double>> Meter::Mark::advance_to(const PerDirection<std::uint64_t>& counts, TimePoint now,
                                                            double ceiling) {
  const double most = ceiling * (to_seconds(now - std::exchange(time, now)) + kOldestCounterSeconds);
  PerDirection<double> moved{};
  bool is_known = true;
  for (const Direction direction : kDirections) {
    const std::uint64_t count = counts.at(direction);
    std::uint64_t& before = bytes.at(direction);
    if (has_fallen_from(before, count)) {
      falls.at(direction).push_back(std::exchange(before, count) - count);
      may_be_stuck_until = now + kLongestStuckAnswer;
      is_known = false;
      continue;
    }
    std::uint64_t rise = std::max(before, count) - before;
    before += rise;
    moved.at(direction) = static_cast<double>(rise);
    // A counter that falls has restarted, or its driver answers too little for a while and then jumps back. Nothing
    // tells the two apart, so a jump that would undo a fall is not taken for traffic.
    for (auto& undone = falls.at(direction); !undone.empty() && rise >= undone.back(); undone.pop_back()) {
      rise -= undone.back();
      is_known = false;
    }
  }
  if (is_known && std::ranges::max(moved) > 0) may_be_stuck_until = {};
  return is_known && now >= may_be_stuck_until && std::ranges::max(moved) <= most ? std::optional(moved) : std::nullopt;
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

  const Duration time = marks_.empty() ? Duration::zero() : now - totals_.read_at;
  DeviceTraffic sum = totals_;
  bool is_known = true;
  bool has_earlier_bytes = false;  // of an interface that has returned
  for (const auto& [counter, bytes] : counts) {
    const auto [mark, is_new] = marks_.try_emplace(counter->identity, Mark{bytes, now});
    has_earlier_bytes = has_earlier_bytes || mark->second.time < totals_.read_at;
    const auto moved = mark->second.advance_to(bytes, now, ceiling);
    is_known = is_known && (counter->is_of_virtual_function || (moved && !is_new));

    auto& of_source = sum.by_source.at(counter->source);
    if (!of_source) of_source = totals_.by_source.at(counter->source) = PerDirection<double>{};
    if (!moved) continue;
    for (const Direction direction : kDirections) {
      of_source->at(direction) += moved->at(direction);
      sum.bytes.at(direction) += moved->at(direction);
    }
  }

  // The bytes of a time that is left out are left out too, or every mean would be too high.
  const PerDirection<double> before = totals_.bytes;
  if (is_known) totals_ = sum;
  const bool has_a_rate = is_known && !has_earlier_bytes && time > Duration::zero();
  if (!has_a_rate) totals_.left_out += time;
  totals_.read_at = now;
  for (const Direction direction : kDirections) {
    const Progress moved{totals_.bytes.at(direction) - before.at(direction), time};
    totals_.bytes_per_second.at(direction) = has_a_rate ? std::optional(moved.rate()) : std::nullopt;
  }
  return totals_;
}

}  // namespace pciemon::devices
