#include "analysis/run.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>

namespace pciemon::analysis {
namespace {

constexpr std::string_view kHostPrefix = "host/";

bool is_known(float value) { return !std::isnan(value); }

void spread_lone_steps(const Run& run, Series& series) {
  constexpr double kLongestDelaySeconds = 2.2;
  for (std::size_t step = 0; step < run.steps(); ++step) {
    const bool is_alone = series[step] > 0 && (step + 1 == run.steps() || !(series[step + 1] > 0));
    if (!is_alone) continue;
    std::size_t first = step;
    double seconds = run.seconds_of(step);
    while (first > 0 && series[first - 1] == 0 && seconds < kLongestDelaySeconds) seconds += run.seconds_of(--first);
    const auto rate = static_cast<float>(series[step] * run.seconds_of(step) / seconds);
    for (std::size_t covered = first; covered <= step; ++covered) series[covered] = rate;
  }
}

}  // namespace

double Run::seconds_of(const Steps& chosen) const {
  double sum = 0;
  for (std::size_t step = 0; step < steps(); ++step) sum += chosen[step] ? seconds_of(step) : 0;
  return sum;
}

Steps Run::steps_where(const std::function<bool(std::size_t)>& holds) const {
  Steps chosen(steps());
  for (std::size_t step = 0; step < steps(); ++step) chosen[step] = holds(step);
  return chosen;
}

std::string port_series_name(const std::string& port, Direction direction) {
  return fmt::format("port/{}/{}", port, kDirectionNames.at(direction));
}

std::string device_series_name(const std::string& address, Direction direction) {
  return fmt::format("device/{}/{}", address, kDirectionNames.at(direction));
}

std::string host_series_name(const HostKey& key) {
  return fmt::format("{}{}/{}", kHostPrefix, key.first, kHostFigureNames.at(key.second));
}

const Path& path_at(const PathHistory& history, std::size_t step) {
  const auto later = history.upper_bound(step);
  return (later == history.begin() ? later : std::prev(later))->second;
}

void spread_late_counts(Run& run) {
  for (const auto& entry : run.paths) {
    for (const PathDevice& device : last_path(entry.second).devices) {
      if (device.device_class != to_string(pci::DeviceClass::kNetwork)) continue;
      for (const Direction direction : kDirections) {
        const auto own = run.series.find(device_series_name(device.address, direction));
        if (own != run.series.end()) spread_lone_steps(run, own->second);
      }
    }
  }
}

Series own_series(const Run& run, const std::vector<std::string>& addresses, Direction direction) {
  Series sum(run.steps(), NAN);
  for (const std::string& address : addresses) {
    const auto own = run.series.find(device_series_name(address, direction));
    if (own == run.series.end()) continue;
    std::ranges::transform(sum, own->second, sum.begin(),
                           [](float a, float b) { return is_known(a) && is_known(b) ? a + b : std::fmax(a, b); });
  }
  return sum;
}

Series port_series(const Run& run, const Path& path, Direction direction) {
  if (const auto counted = run.series.find(port_series_name(path.port, direction)); counted != run.series.end())
    return counted->second;
  std::vector<std::string> addresses(path.devices.size());
  std::ranges::transform(path.devices, addresses.begin(), &PathDevice::address);
  return own_series(run, addresses, direction);
}

Series busier_of(const PerDirection<Series>& directions) {
  Series busier(directions[kToDevice].size());
  std::ranges::transform(directions[kToDevice], directions[kFromDevice], busier.begin(),
                         [](float a, float b) { return std::fmax(a, b); });
  return busier;
}

std::optional<double> mean_of(const Run& run, const Series& series, const Steps& chosen) {
  double amount = 0;
  double seconds = 0;
  for (std::size_t step = 0; step < run.steps(); ++step) {
    if (!chosen[step] || !is_known(series[step])) continue;
    amount += series[step] * run.seconds_of(step);
    seconds += run.seconds_of(step);
  }
  return seconds > 0 ? std::optional(amount / seconds) : std::nullopt;
}

std::optional<double> total_of(const Run& run, const Series& series) {
  std::optional<double> total;
  for (std::size_t step = 0; step < run.steps(); ++step) {
    if (is_known(series[step])) total = total.value_or(0) + series[step] * run.seconds_of(step);
  }
  return total;
}

std::optional<double> high_rate_of(const Series& series) {
  Series known;
  std::ranges::copy_if(series, std::back_inserter(known), is_known);
  if (known.empty()) return std::nullopt;
  const auto place = known.begin() + std::ssize(known) / 20;
  std::ranges::nth_element(known, place, std::greater());
  return *place;
}

HostRates host_rates_of(const Run& run, const Steps& chosen) {
  HostRates rates;
  for (const auto& [name, series] : run.series) {
    const auto slash = name.rfind('/');
    if (!name.starts_with(kHostPrefix) || slash < kHostPrefix.size()) continue;
    const auto* figure = std::ranges::find(kHostFigureNames, std::string_view(name).substr(slash + 1));
    const auto mean = mean_of(run, series, chosen);
    if (figure == kHostFigureNames.end() || !mean) continue;
    rates[{name.substr(kHostPrefix.size(), slash - kHostPrefix.size()),
           static_cast<HostFigure>(figure - kHostFigureNames.begin())}] = *mean;
  }
  return rates;
}

// The IOMMU is counted from a moment after the start, so its DMA is that of the steps in which it has a figure.
std::map<std::string, double> dma_by_stack(const Run& run, const Steps& chosen) {
  std::map<std::string, double> dma;
  for (const auto& entry : run.paths) {
    const Path& path = last_path(entry.second);
    const auto walks = run.series.find(host_series_name({path.stack, kIommuWalkReads}));
    if (walks == run.series.end()) continue;
    const Steps counted =
        run.steps_where([&](std::size_t step) { return chosen[step] && is_known(walks->second[step]); });
    for (const Direction direction : kDirections)
      dma[path.stack] += mean_of(run, port_series(run, path, direction), counted).value_or(0);
  }
  return dma;
}

}  // namespace pciemon::analysis
