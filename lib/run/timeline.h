#pragma once

#include <cstdint>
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
using Steps = std::vector<bool>;

/// A port's path from each step on at which it changed.
using PathHistory = std::map<std::size_t, analysis::Path>;

struct Timeline {
  RunTitle title;
  std::optional<int> exit_status;
  std::vector<std::string> remarks;  ///< What the recorder had to say, and what is wrong with the file.

  std::vector<double> step_ends;                 ///< In seconds since the start.
  std::map<std::string, Series> series;          ///< Those of the figures, the devices and the host.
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

  [[nodiscard]] std::size_t steps() const { return step_ends.size(); }
  [[nodiscard]] double seconds() const { return step_ends.empty() ? 0 : step_ends.back(); }
  [[nodiscard]] double seconds_of(std::size_t step) const {
    return step_ends[step] - (step > 0 ? step_ends[step - 1] : 0);
  }
  [[nodiscard]] double seconds_of(const Steps& chosen) const;
  [[nodiscard]] Steps steps_where(const std::function<bool(std::size_t step)>& holds) const;
  [[nodiscard]] Steps all_steps() const { return Steps(steps(), true); }  // NOLINT(modernize-return-braced-init-list)
};

const analysis::Path& path_at(const PathHistory& history, std::size_t step);

/// Unknown throughout for a port that never had a figure.
Series figure_of(const Timeline& run, const std::string& port, Direction direction);

/// The sum of these devices' own counts. Unknown where none of them has one.
Series own_series(const Timeline& run, const std::vector<std::string>& addresses, Direction direction);

/// In each step, the higher of the two directions.
Series busier_of(const PerDirection<Series>& directions);

/// Over those of the chosen steps in which the series is known.
std::optional<double> mean_of(const Timeline& run, const Series& series, const Steps& chosen);

/// The rate that the series exceeds in one step of twenty. A single step of a port that takes turns can be far off.
std::optional<double> high_rate_of(const Series& series);

/// All series over the chosen steps.
Step sum_of(const Timeline& run, const Steps& chosen);

}  // namespace pciemon::run
