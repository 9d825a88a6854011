#include "mapping/response.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "mapping/agreement.h"

namespace pciemon::mapping {
namespace {

// Doorbells and completions of a load show on other counters, and stay well below this.
constexpr double kLeastRatioThatFollows = 0.1;
constexpr double kMostSilentRatio = 0.05;
constexpr double kMostSpreadThatFollows = 0.25;

double mean_of(const std::vector<double>& values) {
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

}  // namespace

Response response_to(const std::vector<LoadSlice>& slices) {
  if (std::ranges::any_of(slices, [](const LoadSlice& slice) { return slice.counted.time <= Duration::zero(); }))
    return {};
  std::vector<double> other_rates;
  for (const LoadSlice& slice : slices) {
    if (slice.moved == 0) other_rates.push_back(slice.counted.rate());
  }
  const bool can_be_switched = !other_rates.empty();
  if (!can_be_switched) other_rates.push_back(0);
  const auto [lowest, highest] = std::ranges::minmax(other_rates);

  Response response;
  std::vector<double> ratios;
  bool lacks_a_slice = false;
  for (const LoadSlice& slice : slices) {
    if (slice.moved == 0) continue;
    const double seconds = to_seconds(slice.counted.time);
    ratios.push_back((slice.counted.amount - mean_of(other_rates) * seconds) / slice.moved);
    response.spread = std::max(response.spread, (highest - lowest) * seconds / slice.moved);
    lacks_a_slice = lacks_a_slice || slice.counted.amount < kMostSilentRatio * slice.moved;
  }
  if (ratios.empty()) return {};
  response.ratio = mean_of(ratios);
  for (const double ratio : ratios) response.spread = std::max(response.spread, std::abs(ratio - response.ratio));

  const bool follows = can_be_switched ? response.ratio >= kLeastRatioThatFollows &&
                                             response.spread <= kMostSpreadThatFollows * response.ratio
                                       : std::ranges::all_of(ratios, is_equal_ratio);
  const bool is_silent = can_be_switched
                             ? lacks_a_slice || std::abs(response.ratio) + response.spread < kLeastRatioThatFollows
                             : falls_short(std::ranges::max(ratios), 1);
  if (follows) response.kind = Response::Kind::kFollows;
  if (is_silent) response.kind = Response::Kind::kSilent;
  return response;
}

}  // namespace pciemon::mapping
