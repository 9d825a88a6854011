#pragma once

#include <map>

#include "analysis/path.h"
#include "run/host_figures.h"

/// A run is a sequence of steps. `stat` sums them as they come, `record` writes them down, and `report` sums them
/// later.
namespace pciemon::run {

/// The first four are the members of a Figure.
enum class SeriesKind {
  kTraffic,
  kOwn,
  kPartial,
  kRepeated,
  kDevice,
  kFlow,
  kHost,
  kLeftOut,
  kBand,
  kObserved,
  kListed
};

struct SeriesKey {
  SeriesKind kind = SeriesKind::kTraffic;
  std::string place;      ///< A port, a socket or a stack, or the address of a link or a device.
  std::size_t which = 0;  ///< The Direction, or for those kinds the Flow or the HostFigure.
  std::size_t band = 0;   ///< Of the utilisation histogram.

  auto operator<=>(const SeriesKey&) const = default;
};

using Amounts = std::map<SeriesKey, Progress>;
/// By port, those that are gone too.
using Paths = std::map<std::string, analysis::Path>;

/// What happened in one step of a run, or in the sum of several. An amount stands for its own time, which is less than
/// the step's where something was not measured, and more where a counter has caught up.
struct Step {
  Duration length{};
  Amounts amounts{};
  std::map<SeriesKey, double> peaks{};

  /// Nothing in no time, for a series that the step lacks.
  [[nodiscard]] Progress of(const SeriesKey& series) const;
  [[nodiscard]] PerDirection<Progress> both_ways(SeriesKind kind, const std::string& place) const {
    return {of({kind, place, kToDevice}), of({kind, place, kFromDevice})};
  }
  [[nodiscard]] HostRates host_rates() const;

  /// Notes which ports were there during the step.
  void list(const Paths& paths);
  Step& operator+=(const Step& later);
};

}  // namespace pciemon::run
