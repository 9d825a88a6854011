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
  usage_.measure_against(limits);
}

void OwnAccount::add(const std::vector<DeviceTraffic>& readings, TimePoint now) {
  std::vector<const DeviceTraffic*> latest;
  for (const pci::Address device : devices_) {
    if (const DeviceTraffic* reading = find_device(readings, device)) latest.push_back(reading);
  }
  is_current_ = !latest.empty() && latest.size() == devices_.size();
  const auto is_new = [&](const DeviceTraffic* reading) {
    const auto last = last_readings_.find(reading->address);
    return last == last_readings_.end() || reading->read_at > last->second.read_at;
  };
  if (is_current_ && std::ranges::all_of(latest, is_new)) advance_to(latest, now);
}

void OwnAccount::advance_to(const std::vector<const DeviceTraffic*>& latest, TimePoint now) {
  const TimePoint read_at = std::max(read_at_, std::ranges::min(latest, {}, &DeviceTraffic::read_at)->read_at);
  const Duration length = read_at - std::exchange(read_at_, read_at);
  const auto earlier = std::exchange(last_readings_, {});
  // The time since then whose bytes a device knows. One that has just come knows nothing of it.
  const auto known_time_of = [&](const DeviceTraffic* reading) {
    const auto last = earlier.find(reading->address);
    return last != earlier.end() ? std::max(length - (reading->left_out - last->second.left_out), Duration::zero())
                                 : Duration::zero();
  };
  const bool has_one_left = earlier.size() > latest.size();  // and taken its last bytes with it
  const Duration known = has_one_left ? Duration::zero() : known_time_of(std::ranges::min(latest, {}, known_time_of));

  for (const DeviceTraffic* reading : latest) {
    last_readings_.emplace(reading->address, *reading);
    const auto last = earlier.find(reading->address);
    if (last == earlier.end()) continue;
    // What one device leaves out is left out of its neighbours' bytes too, or the sum's rate would be too high.
    const double share = known < known_time_of(reading) ? to_seconds(known) / to_seconds(known_time_of(reading)) : 1;
    for (const Direction direction : kDirections)
      total_.at(direction).amount += share * (reading->bytes.at(direction) - last->second.bytes.at(direction));
  }
  for (Progress& total : total_) total.time += known;

  const auto has_an_interface = [](const DeviceTraffic* reading) {
    return reading->by_source[kNetCounter].has_value();
  };
  if (known == length) return sample(std::ranges::any_of(latest, has_an_interface), now);
  at_last_sample_ = at_last_rate_ = total_;
  rates_ = {};
}

void OwnAccount::sample(bool may_be_late, TimePoint now) {
  PerDirection<Progress> until = total_;
  // The last moments of silence stay open, since the next count may hold bytes of that time.
  if (may_be_late && std::ranges::equal(total_, at_last_sample_, {}, &Progress::amount, &Progress::amount)) {
    for (Progress& total : until) total.time -= kLatestNetworkCount;
  }
  const auto rates_since = [&](const PerDirection<Progress>& mark) -> DirectionValues {
    return {(until[kToDevice] - mark[kToDevice]).rate(), (until[kFromDevice] - mark[kFromDevice]).rate()};
  };
  const Duration length = until.front().time - at_last_sample_.front().time;
  if (length < kShortestSample) return;

  const DirectionValues rates = rates_since(std::exchange(at_last_sample_, until));
  for (const Direction direction : kDirections) usage_.add_peak(now, direction, rates.at(direction).value());
  if (length <= kLongestWatchedSample)
    usage_.add_sample(rates, length, static_cast<std::uint64_t>((length + kUnitOfWeight / 2) / kUnitOfWeight));
  if (until.front().time - at_last_rate_.front().time >= kShortestRateOfOwnCounts)
    rates_ = rates_since(std::exchange(at_last_rate_, until));
}

}  // namespace pciemon::estimate
