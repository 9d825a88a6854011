#include "mapping/agreement.h"

#include <algorithm>
#include <cmath>

namespace pciemon::mapping {
namespace {

// Ports of a resting server were seen to burst to 21 MB/s.
constexpr double kActiveBytesPerSecond = 50e6;
// Commands and descriptors travel against the data, so a much smaller direction says nothing.
constexpr double kLeastShareOfOtherDirection = 0.1;

// Published payload counts lie between 0.985 and 1.08 of the device's, for all but the smallest transfers.
constexpr double kLeastRatio = 0.85;
constexpr double kMostSteadyRatio = 1.15;
constexpr double kMostSlope = 1.3;
// A late counter books up to a window's bytes in the next one, so each of two windows must have under half.
constexpr double kShortRatio = 0.45;
constexpr double kShortRatioOfAllWindows = 0.7;

constexpr int kShortWindowsToRuleOut = 3;
constexpr int kLeastActiveWindows = 12;
constexpr double kLeastShareEqual = 0.9;
constexpr int kLeastClearChanges = 8;
constexpr double kClearChange = 0.2;
constexpr double kLeastCorrelation = 0.9;
constexpr double kSlopeOfAStranger = 0.5;
constexpr double kStandardErrors = 3;

struct Levels {
  int active = 0;  // numbers of windows
  int short_of_bytes = 0;
  int equal = 0;
  PerDirection<double> own_sum{};
  PerDirection<double> counted_sum{};
};

// A least-squares line through the origin, of the counter's changes over the devices'. A steady load cancels out.
struct Changes {
  int all = 0;
  int clear = 0;  // a number of windows
  double own_squares = 0;
  double counted_squares = 0;
  double products = 0;

  [[nodiscard]] double slope() const { return products / own_squares; }
  [[nodiscard]] double correlation() const { return products / std::sqrt(own_squares * counted_squares); }
  [[nodiscard]] double standard_error() const {
    return std::sqrt(std::max(counted_squares - slope() * products, 0.0) / (all - 1) / own_squares);
  }
};

bool is_active_in(const PerDirection<double>& own, Direction direction) {
  return own.at(direction) >= std::max(kActiveBytesPerSecond, kLeastShareOfOtherDirection * std::ranges::max(own));
}

void add_levels(const PerDirection<double>& own, const PerDirection<double>& counted,
                const PerDirection<double>& counted_before, Levels& levels) {
  for (const Direction direction : kDirections) {
    levels.own_sum.at(direction) += own.at(direction);
    levels.counted_sum.at(direction) += counted.at(direction);
  }
  if (!is_active(own)) return;
  const auto is_short = [&](Direction direction) { return lacks_bytes(own, counted, counted_before, direction); };
  ++levels.active;
  levels.short_of_bytes += std::ranges::any_of(kDirections, is_short) ? 1 : 0;
  levels.equal += is_equal(own, counted) ? 1 : 0;
}

void add_changes(const RateSeries& own, const RateSeries& counted, std::size_t window, Changes& changes) {
  bool clear = false;
  for (const Direction direction : kDirections) {
    const double now = own[window]->at(direction);
    const double before = own[window - 1]->at(direction);
    if (std::max(now, before) < kActiveBytesPerSecond) continue;
    const double own_change = now - before;
    const double counted_change = counted[window]->at(direction) - counted[window - 1]->at(direction);
    clear = clear || std::abs(own_change) >= std::max(kActiveBytesPerSecond, kClearChange * std::max(now, before));
    ++changes.all;
    changes.own_squares += own_change * own_change;
    changes.counted_squares += counted_change * counted_change;
    changes.products += own_change * counted_change;
  }
  changes.clear += clear ? 1 : 0;
}

bool is_ruled_out_by(const Levels& levels) {
  const auto lacks_over_all_windows = [&](Direction direction) {
    return is_active_in(levels.own_sum, direction) &&
           levels.counted_sum.at(direction) < kShortRatioOfAllWindows * levels.own_sum.at(direction);
  };
  return levels.short_of_bytes >= kShortWindowsToRuleOut ||
         (levels.active >= kLeastActiveWindows && std::ranges::any_of(kDirections, lacks_over_all_windows));
}

}  // namespace

bool falls_short(double counted, double own) { return counted < kShortRatio * own; }

bool is_active(const PerDirection<double>& own) { return std::ranges::max(own) >= kActiveBytesPerSecond; }

bool lacks_bytes(const PerDirection<double>& own, const PerDirection<double>& counted,
                 const PerDirection<double>& counted_before, Direction direction) {
  return is_active_in(own, direction) &&
         falls_short(std::max(counted.at(direction), counted_before.at(direction)), own.at(direction));
}

bool is_equal_ratio(double ratio) { return ratio >= kLeastRatio && ratio <= kMostSteadyRatio; }

bool is_equal(const PerDirection<double>& own, const PerDirection<double>& counted) {
  return std::ranges::all_of(kDirections, [&](Direction direction) {
    return !is_active_in(own, direction) || is_equal_ratio(counted.at(direction) / own.at(direction));
  });
}

Agreement compare(const RateSeries& own, const RateSeries& counted) {
  Levels levels;
  Changes changes;
  for (std::size_t window = 1; window < own.size(); ++window) {
    if (!own[window] || !own[window - 1] || !counted[window] || !counted[window - 1]) continue;
    add_levels(*own[window], *counted[window], *counted[window - 1], levels);
    add_changes(own, counted, window, changes);
  }
  if (is_ruled_out_by(levels)) return Agreement::kRuledOut;
  if (changes.clear >= kLeastClearChanges) {
    const double slope = changes.slope();
    if (slope + kStandardErrors * changes.standard_error() < kSlopeOfAStranger) return Agreement::kRuledOut;
    const bool follows = slope >= kLeastRatio && slope <= kMostSlope && changes.correlation() >= kLeastCorrelation;
    if (follows && levels.short_of_bytes == 0) return Agreement::kFollows;
  }
  const bool equal = levels.active >= kLeastActiveWindows && levels.equal >= kLeastShareEqual * levels.active;
  return equal && levels.short_of_bytes == 0 ? Agreement::kSteadilyEqual : Agreement::kOpen;
}

}  // namespace pciemon::mapping
