#include "estimate/peaks.h"

#include <algorithm>

namespace pciemon::estimate {
namespace {

constexpr Duration kSecond = std::chrono::seconds(1);
// Somewhat over a minute, so that scrapes a minute apart miss nothing.
constexpr Duration kPeakMemory = std::chrono::seconds(70);

}  // namespace

void Peaks::forget_old(TimePoint now) {
  while (!seconds_.empty() && now - seconds_.front().start > kPeakMemory) seconds_.pop_front();
}

void Peaks::add(TimePoint now, double bytes_per_second, std::optional<double> utilization) {
  if (seconds_.empty() || seconds_.back().is_cut || now - seconds_.back().start >= kSecond) {
    forget_old(now);
    seconds_.push_back({now, 0, {}});
  }
  Second& latest = seconds_.back();
  latest.bytes_per_second = std::max(latest.bytes_per_second, bytes_per_second);
  latest.utilization = std::max(latest.utilization, utilization);
}

void Peaks::retract_since(TimePoint time) {
  while (!seconds_.empty() && seconds_.back().start + kSecond > time) seconds_.pop_back();
}

void Peaks::report(TimePoint now, Utilization& into) {
  forget_old(now);
  for (const Second& second : seconds_) {
    into.recent_peak_bytes_per_second =
        std::max(into.recent_peak_bytes_per_second.value_or(0), second.bytes_per_second);
    into.recent_peak = std::max(into.recent_peak, second.utilization);
  }
}

std::optional<double> Peaks::cut_and_report_since(TimePoint since) {
  if (!seconds_.empty()) seconds_.back().is_cut = true;
  std::optional<double> peak;
  for (const Second& second : seconds_) {
    if (second.start > since) peak = std::max(peak.value_or(0), second.bytes_per_second);
  }
  return peak;
}

}  // namespace pciemon::estimate
