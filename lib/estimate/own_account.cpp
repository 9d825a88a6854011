#include "estimate/own_account.h"

#include <algorithm>
#include <utility>

namespace pciemon::estimate {
namespace {

// A disk counts a request when it completes, so over less time than this, a few large ones would make a false peak.
constexpr Duration kShortestSample = std::chrono::milliseconds(80);
constexpr Duration kShortestRateOfOwnCounts = std::chrono::milliseconds(900);
// A host with a thousand counters reads them every ten seconds. A longer sample follows a stall or a failed read.
constexpr Duration kLongestWatchedSample = std::chrono::seconds(15);
// The time for which a sample of a channel stands by default. A longer one weighs more in the histogram.
constexpr Duration kUnitOfWeight = std::chrono::milliseconds(100);

}  // namespace

void OwnAccount::follow(std::vector<pci::Address> devices, const Limits& limits) {
  devices_ = std::move(devices);
  std::erase_if(last_counts_, [&](const auto& count) { return std::ranges::count(devices_, count.first.first) == 0; });
  usage_.measure_against(limits);
}

void OwnAccount::add(const std::vector<DeviceTraffic>& readings, TimePoint now) {
  std::vector<Counter> counters;
  TimePoint read_at = TimePoint::max();
  Duration left_out{};
  is_whole_ = !devices_.empty();
  for (const pci::Address device : devices_) {
    const auto of_device = readings_of(readings, device);
    is_whole_ = is_whole_ && !of_device.empty();
    for (const DeviceTraffic& reading : of_device) {
      counters.emplace_back(device, reading.source);
      PerDirection<double>& last = last_counts_.try_emplace(counters.back(), reading.bytes).first->second;
      for (const Direction direction : kDirections)
        bytes_.at(direction) += std::max(reading.bytes.at(direction) - last.at(direction), 0.0);
      last = reading.bytes;
      left_out += reading.left_out;
      read_at = std::min(read_at, reading.read_at);
    }
  }
  if (!is_whole_) return;
  if (std::exchange(left_out_, left_out) == left_out && counters == sampled_counters_)
    return sample(read_at, std::ranges::count(counters, CounterSource::kNet, &Counter::second) > 0, now);
  // What a counter that was away has gained belongs to an unknown time, and a wrap lost unknown bytes.
  sampled_counters_ = std::move(counters);
  last_sample_ = last_rate_ = {read_at, bytes_};
  rates_ = {};
}

void OwnAccount::sample(TimePoint read_at, bool may_be_late, TimePoint now) {
  // The last moments of silence stay open, since the next count may hold bytes of that time.
  if (may_be_late && bytes_ == last_sample_.bytes) read_at -= kLatestNetworkCount;
  const auto rates_since = [&](const Mark& mark) -> DirectionValues {
    const double seconds = to_seconds(read_at - mark.time);
    return {(bytes_[kToDevice] - mark.bytes[kToDevice]) / seconds,
            (bytes_[kFromDevice] - mark.bytes[kFromDevice]) / seconds};
  };
  const Duration length = read_at - last_sample_.time;
  if (length < kShortestSample) return;
  const DirectionValues rates = rates_since(last_sample_);
  for (const Direction direction : kDirections) usage_.add_peak(now, direction, rates.at(direction).value());
  if (length <= kLongestWatchedSample)
    usage_.add_sample(rates, length, static_cast<std::uint64_t>((length + kUnitOfWeight / 2) / kUnitOfWeight));
  last_sample_ = {read_at, bytes_};
  if (read_at - last_rate_.time < kShortestRateOfOwnCounts) return;
  rates_ = rates_since(last_rate_);
  last_rate_ = last_sample_;
}

}  // namespace pciemon::estimate
