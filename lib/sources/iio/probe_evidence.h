#pragma once

#include <array>
#include <cstddef>

/// The probe's arithmetic: whether a counter counted our configuration reads, among whatever else it counted.
namespace pciemon::iio {

inline constexpr std::size_t kProbeRounds = 16;

/// One value for each round of the probe.
using PerRound = std::array<double, kProbeRounds>;

/// What one counter counted in each round, and how long the round took.
struct CounterTrace {
  PerRound counts{};
  PerRound seconds{};
};

/// Whether `trace` is `reads` plus a steady background, within `tolerance` counts in nearly every round, and cannot be
/// explained by a steady background alone.
///
/// The reads of each round are drawn at random from a range of 32 tolerances, so no other traffic can follow them. A
/// counter that saw none of them passes with a probability below 1e-10.
bool counted_the_reads(const CounterTrace& trace, const PerRound& reads, double tolerance);

}  // namespace pciemon::iio
