#pragma once

#include <map>

#include "analysis/path.h"
#include "run/host_figures.h"

/// A run is a sequence of steps. `stat` sums them as they come, `record` writes them down, and `report` sums them
/// later.
namespace pciemon::run {

/// By the name of their series.
using Amounts = std::map<std::string, Progress>;

/// What happened in one step of a run, or in the sum of several. An amount stands for its own time, which is less than
/// the step's where something was not measured, and more where a counter has caught up.
struct Step {
  Duration length{};
  Amounts amounts{};
  std::map<std::string, double> peaks{};  ///< By the series of a figure.

  /// Nothing in no time, for a series that the step lacks.
  [[nodiscard]] Progress of(const std::string& series) const;
  Step& operator+=(const Step& later);
};

// The series that are measured, and that a recording holds. A device has one for each of its sources, all of whose
// names start with device_series().
inline constexpr std::string_view kChannelSeries = "port/";
inline constexpr std::string_view kDeviceSeries = "device/";
inline constexpr std::string_view kHostSeries = "host/";
std::string channel_series(const std::string& port, Direction direction);
std::string device_series(const std::string& address, Direction direction);
std::string host_series(const HostKey& key);

/// The figure of a port, or of the link with this address.
inline constexpr std::string_view kFigureSeries = "figure/";
std::string figure_series(const std::string& place, Direction direction);

/// More about a port or a link: the bytes of one flow, or one of these.
inline constexpr std::string_view kObservedTime = "observed";
inline constexpr std::string_view kLeftOutTime = "left_out";
std::string detail_series(const std::string& place, std::string_view detail);
/// How often its utilisation was in one band of the histogram.
std::string band_series(const std::string& place, Direction direction, std::size_t band);

/// Calls `visit` with each value of a map whose name starts with `prefix`.
template <typename Map, typename Visit>
void for_each_starting_with(Map& by_name, const std::string& prefix, Visit visit) {
  for (auto entry = by_name.lower_bound(prefix); entry != by_name.end() && entry->first.starts_with(prefix); ++entry)
    visit(entry->second);
}

HostRates host_rates_of(const Step& step);

/// By port, those that are gone too.
using Paths = std::map<std::string, analysis::Path>;

}  // namespace pciemon::run
