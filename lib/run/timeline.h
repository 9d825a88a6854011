#pragma once

#include <functional>

#include "run/samples.h"
#include "run/totals.h"

/// A run whose steps are kept, and the arithmetic on them.
namespace pciemon::run {

struct RunTitle {
  std::string host;
  std::string processor;
  std::string started;  ///< In UTC, as "2026-03-01T09:30:00Z".
  std::string command;
  bool simulated = false;
};

/// Bytes or events a second in each step of a run, and NaN where that is not known.
using Series = std::vector<float>;

/// Some of the steps of a run.
using StepMask = std::vector<bool>;

/// A port's path from each step on at which it changed.
using PathHistory = std::map<std::size_t, analysis::Path>;

struct Timeline {
  RunTitle title;
  std::optional<int> exit_status;
  std::vector<std::string> remarks;  ///< What the recorder had to say, and what is wrong with the file.

  std::vector<double> step_ends;  ///< In seconds since the start.
  std::map<SeriesKey, Series> series;
  std::map<std::string, PathHistory> histories;  ///< By port. None is empty.
  Paths paths;                                   ///< The last of each history.
  Step sum;
  std::vector<SampledFunction> functions;
  Samples samples;

  /// From the next step on.
  void describe(const analysis::Path& path);
  void add(Step step);
  /// To be called after the last step.
  void finish();

  /// Unknown throughout for a series that the run lacks.
  [[nodiscard]] Series of(const SeriesKey& key) const;
  [[nodiscard]] PerDirection<Series> both_ways(SeriesKind kind, const std::string& place) const {
    return {of({kind, place, kToDevice}), of({kind, place, kFromDevice})};
  }

  [[nodiscard]] std::size_t steps() const { return step_ends.size(); }
  [[nodiscard]] double seconds() const { return step_ends.empty() ? 0 : step_ends.back(); }
  [[nodiscard]] double seconds_of(std::size_t step) const {
    return step_ends[step] - (step > 0 ? step_ends[step - 1] : 0);
  }
  [[nodiscard]] double seconds_of(const StepMask& chosen) const;
  [[nodiscard]] StepMask steps_where(const std::function<bool(std::size_t step)>& holds) const;
  // NOLINTNEXTLINE(modernize-return-braced-init-list): braces would make a list of two
  [[nodiscard]] StepMask all_steps() const { return StepMask(steps(), true); }
};

const analysis::Path& path_at(const PathHistory& history, std::size_t step);

/// In each step, the higher of the two directions.
Series busier_of(const PerDirection<Series>& directions);

/// Over those of the chosen steps in which the series is known.
std::optional<double> mean_of(const Timeline& run, const Series& series, const StepMask& chosen);

/// The rate that the series exceeds in one step of twenty. A single step of a port that takes turns can be far off.
std::optional<double> high_rate_of(const Series& series);

/// All series over the chosen steps.
Step sum_of(const Timeline& run, const StepMask& chosen);

}  // namespace pciemon::run
