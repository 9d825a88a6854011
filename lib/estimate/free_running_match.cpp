#include "estimate/free_running_match.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace pciemon::estimate {
namespace {

// Candidates this close count as the same. A candidate drops out at half of that, so turns always end an ambiguity.
constexpr double kLookAlike = 0.2;
constexpr double kFits = 0.1;
constexpr int kDoubtsToDropOut = 3;

}  // namespace

FreeRunningMatch::FreeRunningMatch(std::vector<int> units) : all_units_(units), candidates_(std::move(units)) {}

FreeRunningMatch::Answer FreeRunningMatch::answer(const Counted& counted) const {
  const auto [least, most] = std::ranges::minmax(counted, {}, &Progress::amount);
  const bool is_trickle = most.amount < kBulkBytesPerSecond * to_seconds(most.time);
  const bool alike = most.amount - least.amount <= kLookAlike * most.amount;
  if (alike && (has_seen_traffic_ || counted.size() == 1 || most.amount == 0)) return {counted.front()};
  return {.is_ambiguous = !is_trickle};
}

void FreeRunningMatch::compare(Progress bytes, const Counted& counted, double at_the_edges) {
  if (all_units_.size() == 1 || bytes.time <= Duration::zero()) return;
  const double own = bytes.rate();
  const auto rate_of = [&](std::size_t index) {
    return counted[index].time > Duration::zero() ? counted[index].rate() : 0;
  };
  const auto misfit = [&](std::size_t index) {
    return std::abs(rate_of(index) - own) - kFits * std::max(rate_of(index), own) - kBulkBytesPerSecond / 2;
  };
  std::vector<std::size_t> kept(counted.size());
  std::iota(kept.begin(), kept.end(), 0);
  // The right unit also counts peer traffic and headers, so too much is no fault unless another unit fits.
  const bool one_fits = std::ranges::any_of(kept, [&](std::size_t index) { return misfit(index) <= 0; });
  std::erase_if(kept, [&](std::size_t index) {
    int& doubts = doubts_[candidates_[index]];
    if (misfit(index) <= 0 && own >= kBulkBytesPerSecond) doubts = 0;
    if (misfit(index) <= 0 || (!one_fits && rate_of(index) > own)) return false;
    return misfit(index) * to_seconds(bytes.time) > at_the_edges || ++doubts >= kDoubtsToDropOut;
  });
  if (kept.empty()) {
    *this = FreeRunningMatch(all_units_);
    return;
  }
  if (own >= kBulkBytesPerSecond) {
    has_seen_traffic_ = true;
    std::ranges::stable_sort(kept, {}, [&](std::size_t index) { return std::abs(rate_of(index) - own); });
  }
  std::vector<int> units(kept.size());
  std::ranges::transform(kept, units.begin(), [&](std::size_t index) { return candidates_[index]; });
  candidates_ = std::move(units);
}

}  // namespace pciemon::estimate
