#include "analysis/run_summary.h"

#include <algorithm>
#include <numeric>

#include "model/rates.h"

namespace pciemon::analysis {
namespace {

std::vector<double> time_in_bands(const Run& run, const PathHistory& history, const Series& series) {
  std::vector<double> bands(kUtilizationBounds.size());
  for (std::size_t step = 0; step < run.steps(); ++step) {
    const auto share = series[step] >= 0 ? utilization(series[step], path_at(history, step).limit) : std::nullopt;
    if (!share) continue;
    const auto band = std::ranges::lower_bound(kUtilizationBounds, *share) - kUtilizationBounds.begin();
    bands.at(static_cast<std::size_t>(band)) += run.seconds_of(step);
  }
  const double seconds = std::reduce(bands.begin(), bands.end());
  if (seconds == 0) return {};
  for (double& band : bands) band /= seconds;
  return bands;
}

void find_measured_time(const Run& run, RecordedPort& port) {
  const Series rate = busier_of({port.directions[kToDevice].series, port.directions[kFromDevice].series});
  port.measured_from = run.seconds();
  for (std::size_t step = 0; step < run.steps(); ++step) {
    if (!(rate[step] >= 0)) continue;
    port.measured_from = std::min(port.measured_from, run.step_ends[step] - run.seconds_of(step));
    port.measured_until = run.step_ends[step];
  }
}

}  // namespace

std::vector<RecordedPort> summarize_ports(const Run& run, const Filter& filter) {
  std::vector<RecordedPort> ports;
  for (const auto& [id, history] : run.paths) {
    if (!matches(filter, last_path(history))) continue;
    RecordedPort port{&history, {}, !run.series.contains(port_series_name(id, kToDevice))};
    for (const Direction direction : kDirections) {
      RecordedPort::OneWay& way = port.directions.at(direction);
      way.series = port_series(run, port.path(), direction);
      way.bytes = total_of(run, way.series);
      way.mean = mean_of(run, way.series, run.all_steps());
      way.high = high_rate_of(way.series);
      way.bands = time_in_bands(run, history, way.series);
    }
    find_measured_time(run, port);
    if (port.directions[kToDevice].bytes || port.directions[kFromDevice].bytes) ports.push_back(std::move(port));
  }
  std::ranges::stable_sort(ports, std::greater(), &RecordedPort::bytes);
  return ports;
}

std::optional<double> total_mean(const std::vector<RecordedPort>& ports, Direction direction) {
  double longest = 0;
  for (const RecordedPort& port : ports) longest = std::max(longest, port.seconds());
  std::optional<double> total;
  for (const RecordedPort& port : ports) {
    const double share = port.seconds() < kNearlyTheWholeRun * longest ? port.seconds() / longest : 1;
    if (const auto mean = port.directions.at(direction).mean) total = total.value_or(0) + share * *mean;
  }
  return total;
}

}  // namespace pciemon::analysis
