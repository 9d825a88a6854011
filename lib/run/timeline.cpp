#include "run/timeline.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <set>

namespace pciemon::run {
namespace {

bool is_known(float value) { return !std::isnan(value); }

// The step is the last one. An amount that stands for more time also fills the unknown steps before it.
void append(const Timeline& run, Series& series, Progress moved) {
  const std::size_t step = run.steps() - 1;
  series.resize(run.steps(), NAN);
  const double seconds = to_seconds(moved.time);
  if (seconds < run.seconds_of(step) / 2) return;
  series[step] = static_cast<float>(std::max(moved.amount, 0.0) / std::max(seconds, run.seconds_of(step)));
  double unfilled = seconds - run.seconds_of(step);
  for (std::size_t earlier = step; earlier-- > 0 && !is_known(series[earlier]);) {
    if (unfilled < run.seconds_of(earlier) / 2) break;
    series[earlier] = series[step];
    unfilled -= run.seconds_of(earlier);
  }
}

// Where a network card's count moves in a single step, those bytes are spread over the time since it last moved.
void spread_lone_steps(const Timeline& run, Series& series) {
  const double longest_delay = to_seconds(kLatestNetworkCount);
  for (std::size_t step = 0; step < run.steps(); ++step) {
    const bool is_alone = series[step] > 0 && (step + 1 == run.steps() || !(series[step + 1] > 0));
    if (!is_alone) continue;
    std::size_t first = step;
    double seconds = run.seconds_of(step);
    while (first > 0 && series[first - 1] == 0 && seconds < longest_delay) seconds += run.seconds_of(--first);
    const auto rate = static_cast<float>(series[step] * run.seconds_of(step) / seconds);
    for (std::size_t covered = first; covered <= step; ++covered) series[covered] = rate;
  }
}

Progress sum_over(const Timeline& run, const Series& series, const StepMask& chosen) {
  Progress sum;
  for (std::size_t step = 0; step < run.steps(); ++step) {
    if (chosen[step] && is_known(series[step]))
      sum += {series[step] * run.seconds_of(step), from_seconds(run.seconds_of(step))};
  }
  return sum;
}

}  // namespace

void Timeline::describe(const analysis::Path& path) { histories[path.port()][steps()] = paths[path.port()] = path; }

void Timeline::add(Step step) {
  step.list(paths);
  for (const auto& [port, path] : paths) {
    for (const Direction direction : kDirections) {
      const Progress moved = step.of({SeriesKind::kTraffic, port, direction});
      const auto share = moved.time >= step.length / 2 && moved.time > Duration::zero()
                             ? utilization(moved.rate(), path.limit)
                             : std::nullopt;
      if (share) sum.amounts[{SeriesKind::kBand, port, direction, band_of(*share)}].amount += to_seconds(moved.time);
    }
  }
  sum += step;
  step_ends.push_back(to_seconds(sum.length));
  for (const auto& [key, moved] : step.amounts) {
    if (key.kind != SeriesKind::kListed && key.kind != SeriesKind::kLeftOut) append(*this, series[key], moved);
  }
}

void Timeline::finish() {
  samples.finish();
  std::set<std::pair<SeriesKind, std::string>> late;
  for (const auto& [port, path] : paths) {
    for (const analysis::PathDevice& device : path.devices) {
      if (!device.is_of_class(pci::DeviceClass::kNetwork)) continue;
      late.insert({{SeriesKind::kDevice, device.address}, {SeriesKind::kOwn, port}});
      if (const analysis::Hop* card = path.last_hop_to(device)) late.emplace(SeriesKind::kOwn, card->address);
      if (path.source == FigureSource::kOwnCounts) late.emplace(SeriesKind::kTraffic, port);
    }
  }
  for (auto& [key, rates] : series) {
    rates.resize(steps(), NAN);
    if (late.contains({key.kind, key.place})) spread_lone_steps(*this, rates);
  }
}

double Timeline::seconds_of(const StepMask& chosen) const {
  double all = 0;
  for (std::size_t step = 0; step < steps(); ++step) all += chosen[step] ? seconds_of(step) : 0;
  return all;
}

StepMask Timeline::steps_where(const std::function<bool(std::size_t)>& holds) const {
  StepMask chosen(steps());
  for (std::size_t step = 0; step < steps(); ++step) chosen[step] = holds(step);
  return chosen;
}

const analysis::Path& path_at(const PathHistory& history, std::size_t step) {
  const auto later = history.upper_bound(step);
  return (later == history.begin() ? later : std::prev(later))->second;
}

Series Timeline::of(const SeriesKey& key) const {
  const auto found = series.find(key);
  return found != series.end() ? found->second : Series(steps(), NAN);
}

Series busier_of(const PerDirection<Series>& directions) {
  Series busier(directions[kToDevice].size());
  std::ranges::transform(directions[kToDevice], directions[kFromDevice], busier.begin(),
                         [](float a, float b) { return std::fmax(a, b); });
  return busier;
}

std::optional<double> mean_of(const Timeline& run, const Series& series, const StepMask& chosen) {
  const Progress sum = sum_over(run, series, chosen);
  return sum.time > Duration::zero() ? std::optional(sum.rate()) : std::nullopt;
}

Step sum_of(const Timeline& run, const StepMask& chosen) {
  Step sum{from_seconds(run.seconds_of(chosen))};
  for (const auto& [key, series] : run.series) sum.amounts[key] = sum_over(run, series, chosen);
  return sum;
}

std::optional<double> high_rate_of(const Series& series) {
  Series known;
  std::ranges::copy_if(series, std::back_inserter(known), is_known);
  if (known.empty()) return std::nullopt;
  const auto place = known.begin() + std::ssize(known) / 20;
  std::ranges::nth_element(known, place, std::greater());
  return *place;
}

}  // namespace pciemon::run
