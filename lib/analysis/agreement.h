#pragma once

#include <optional>
#include <vector>

#include "model/flow.h"

/// Whether a hardware counter sees the bytes that devices report themselves.
///
/// Too few bytes are evidence against a counter. Too many are not, because DPDK, SPDK, guests and GPUs move bytes that
/// no device reports.
namespace pciemon::analysis {

/// Bytes a second in each of a run of windows. It is absent in a window in which it was not measured.
using RateSeries = std::vector<std::optional<PerDirection<double>>>;

enum class Agreement {
  kRuledOut,       ///< The counter lacks the devices' bytes, or plainly does not move with them.
  kOpen,           ///< It may hold them, among others.
  kSteadilyEqual,  ///< It has the same rate. That can be chance, since the rate hardly changed.
  kFollows,        ///< It rose and fell with them many times, and by the same amounts.
};

Agreement compare(const RateSeries& own, const RateSeries& counted);

/// Whether a counter saw so much less than the devices report that their bytes cannot have passed it.
bool falls_short(double counted, double own);

}  // namespace pciemon::analysis
