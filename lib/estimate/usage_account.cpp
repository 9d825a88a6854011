#include "estimate/usage_account.h"

#include <algorithm>

namespace pciemon::estimate {
namespace {

constexpr Duration kSecond = std::chrono::seconds(1);
// Somewhat over a minute, so that scrapes a minute apart miss nothing.
constexpr Duration kPeakMemory = std::chrono::seconds(70);
// A link that is still slow after this much load is stuck, and not resting.
constexpr Duration kLoadThatWakesALink = std::chrono::seconds(1);

}  // namespace

void UsageAccount::measure_against(const Limits& limits) {
  limits_ = limits;
  usage_.limit = limits.in_force(busy_without_pause_ >= kLoadThatWakesALink);
}

void UsageAccount::add_sample(const DirectionValues& rates, Duration watched, std::uint64_t weight) {
  for (const Direction direction : kDirections) {
    const auto share = utilization(rates.at(direction), usage_.limit, limits_.capacity);
    if (!share) continue;
    Utilization& histogram = usage_.utilization.at(direction);
    histogram.samples.at(band_of(*share)) += weight;
    histogram.sum += static_cast<double>(weight) * *share;
  }
  if (!limits_.busy_from) return;
  usage_.watched += watched;
  const bool was_busy = is_busy(rates, *limits_.busy_from);
  if (was_busy) usage_.busy += watched;
  busy_without_pause_ = was_busy && *limits_.busy_from > 0 ? busy_without_pause_ + watched : Duration::zero();
}

void UsageAccount::add_peak(TimePoint now, Direction direction, double bytes_per_second) {
  std::deque<Second>& seconds = seconds_.at(direction);
  if (seconds.empty() || seconds.back().is_reported || now - seconds.back().start >= kSecond)
    seconds.push_back({now, 0, {}});
  Second& latest = seconds.back();
  latest.bytes_per_second = std::max(latest.bytes_per_second, bytes_per_second);
  latest.utilization = std::max(latest.utilization, utilization(bytes_per_second, usage_.limit, limits_.capacity));
}

void UsageAccount::retract_peaks(Direction direction, TimePoint since) {
  std::deque<Second>& seconds = seconds_.at(direction);
  while (!seconds.empty() && seconds.back().start + kSecond > since) seconds.pop_back();
}

Usage UsageAccount::report(TimePoint now) {
  Usage usage = usage_;
  for (const Direction direction : kDirections) {
    std::deque<Second>& seconds = seconds_.at(direction);
    while (!seconds.empty() && now - seconds.front().start > kPeakMemory) seconds.pop_front();
    Utilization& way = usage.utilization.at(direction);
    for (Second& second : seconds) {
      second.is_reported = true;
      way.recent_peak = std::max(way.recent_peak, second.utilization);
      while (!way.peaks.empty() && way.peaks.back().bytes_per_second <= second.bytes_per_second) way.peaks.pop_back();
      way.peaks.push_back({second.start, second.bytes_per_second});
    }
  }
  return usage;
}

}  // namespace pciemon::estimate
