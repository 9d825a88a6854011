#include "iio/probe_evidence.h"

#include <algorithm>
#include <cmath>
#include <functional>

namespace pciemon::iio {
namespace {

// A driver or lspci can read the same port at any moment, which spoils that round.
constexpr std::size_t kMostSpoiledRounds = 3;

bool is_steady_background(const PerRound& counts, const PerRound& seconds, double tolerance) {
  PerRound rates{};
  for (std::size_t round = 0; round < kProbeRounds; ++round)
    rates.at(round) = seconds.at(round) > 0 ? counts.at(round) / seconds.at(round) : 0;
  std::ranges::sort(rates);
  const double median_rate = std::max(rates[kProbeRounds / 2], 0.0);
  std::size_t spoiled = 0;
  for (std::size_t round = 0; round < kProbeRounds; ++round) {
    if (std::abs(counts.at(round) - median_rate * seconds.at(round)) > tolerance) ++spoiled;
  }
  return spoiled <= kMostSpoiledRounds;
}

}  // namespace

bool counted_the_reads(const CounterTrace& trace, const PerRound& reads, double tolerance) {
  PerRound without_reads{};
  std::ranges::transform(trace.counts, reads, without_reads.begin(), std::minus());
  return is_steady_background(without_reads, trace.seconds, tolerance) &&
         !is_steady_background(trace.counts, trace.seconds, tolerance);
}

}  // namespace pciemon::iio
