#pragma once

#include <optional>
#include <vector>

#include "model/flow.h"

/// Whether a hardware counter sees the bytes that devices report themselves.
///
/// Too few bytes are evidence against a counter. Too many are not, because DPDK, SPDK, guests and GPUs move bytes that
/// no device reports.
namespace pciemon::mapping {

/// Bytes a second in each of a run of windows. It is absent in a window in which it was not measured.
using RateSeries = std::vector<std::optional<PerDirection<double>>>;

enum class Agreement {
  kRuledOut,       ///< The counter lacks the devices' bytes, or plainly does not move with them.
  kOpen,           ///< It may hold them, among others.
  kSteadilyEqual,  ///< It has the same rate. That can be chance, since the rate hardly changed.
  kFollows,        ///< It rose and fell with them many times, and by the same amounts.
};

Agreement compare(const RateSeries& own, const RateSeries& counted);

/// Whether the devices moved enough for a window to show anything.
bool is_active(const PerDirection<double>& own);

/// Whether a counter lacks the devices' bytes of one window, also if their own count is a window late.
bool lacks_bytes(const PerDirection<double>& own, const PerDirection<double>& counted,
                 const PerDirection<double>& counted_before, Direction direction);

/// Whether so many counted bytes for each of the devices' own are the same traffic.
bool is_equal_ratio(double ratio);

/// Whether a counter has the rate of the devices in each direction in which they are active.
bool is_equal(const PerDirection<double>& own, const PerDirection<double>& counted);

/// Whether a counter saw so much less than the devices report that their bytes cannot have passed it.
bool falls_short(double counted, double own);

}  // namespace pciemon::mapping
