#pragma once

#include <cstdint>
#include <functional>

#include "analysis/host_figures.h"
#include "analysis/path.h"

/// A recorded run, and the arithmetic on its timeline.
namespace pciemon::analysis {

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

struct SampledFunction {
  std::string name;
  std::string program;

  auto operator<=>(const SampledFunction&) const = default;
};

/// How often a function was found running on a socket's CPUs within one tenth of a second.
struct SampleCount {
  std::uint32_t tenth = 0;
  std::uint32_t function = 0;  ///< An index into Run::functions.
  std::uint32_t socket = 0;
  std::uint32_t count = 0;
};

/// A port's path from each step on at which it changed.
using PathHistory = std::map<std::size_t, Path>;

struct Run {
  RunTitle title;
  std::optional<int> exit_status;
  std::vector<std::string> remarks;  ///< What the recorder had to say, and what is wrong with the file.

  std::vector<double> step_ends;  ///< In seconds since the start.
  std::map<std::string, Series> series;
  std::map<std::string, PathHistory> paths;  ///< By port. None is empty.
  std::vector<SampledFunction> functions;
  std::vector<SampleCount> samples;

  [[nodiscard]] std::size_t steps() const { return step_ends.size(); }
  [[nodiscard]] double seconds() const { return step_ends.empty() ? 0 : step_ends.back(); }
  [[nodiscard]] double seconds_of(std::size_t step) const {
    return step_ends[step] - (step > 0 ? step_ends[step - 1] : 0);
  }
  [[nodiscard]] double seconds_of(const Steps& chosen) const;
  [[nodiscard]] Steps steps_where(const std::function<bool(std::size_t step)>& holds) const;
  [[nodiscard]] Steps all_steps() const { return Steps(steps(), true); }  // NOLINT(modernize-return-braced-init-list)
};

/// The names of the series.
std::string port_series_name(const std::string& port, Direction direction);
std::string device_series_name(const std::string& address, Direction direction);
std::string host_series_name(const HostKey& key);

const Path& path_at(const PathHistory& history, std::size_t step);
inline const Path& last_path(const PathHistory& history) { return history.rbegin()->second; }

/// Some network drivers bring their counters up to date only every second or two. So where a card's own count moves in
/// a single step, those bytes are spread over the time since it last moved.
void spread_late_counts(Run& run);

/// The sum of these devices' own figures. Unknown where none of them has one.
Series own_series(const Run& run, const std::vector<std::string>& addresses, Direction direction);

/// A port's counted traffic. If it has no counters, that of its devices by their own counts.
Series port_series(const Run& run, const Path& path, Direction direction);

/// In each step, the higher of the two directions.
Series busier_of(const PerDirection<Series>& directions);

/// Over those of the chosen steps in which the series is known.
std::optional<double> mean_of(const Run& run, const Series& series, const Steps& chosen);
std::optional<double> total_of(const Run& run, const Series& series);

/// The rate that the series exceeds in one step of twenty. A single step of a port that takes turns can be far off.
std::optional<double> high_rate_of(const Series& series);

HostRates host_rates_of(const Run& run, const Steps& chosen);
std::map<std::string, double> dma_by_stack(const Run& run, const Steps& chosen);

}  // namespace pciemon::analysis
