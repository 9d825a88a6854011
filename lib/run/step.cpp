#include "run/step.h"

#include <fmt/format.h>

#include <algorithm>

namespace pciemon::run {
namespace {

std::string series_name(std::string_view kind, const std::string& place, std::string_view what) {
  return std::string(kind).append(place).append("/").append(what);
}

}  // namespace

Progress Step::of(const std::string& series) const {
  const auto found = amounts.find(series);
  return found != amounts.end() ? found->second : Progress{};
}

Step& Step::operator+=(const Step& later) {
  length += later.length;
  for (const auto& [series, moved] : later.amounts) amounts[series] += moved;
  for (const auto& [series, peak] : later.peaks) peaks[series] = std::max(peaks[series], peak);
  return *this;
}

std::string channel_series(const std::string& port, Direction direction) {
  return series_name(kChannelSeries, port, kDirectionNames.at(direction));
}

std::string device_series(const std::string& address, Direction direction) {
  return series_name(kDeviceSeries, address, kDirectionNames.at(direction));
}

std::string host_series(const HostKey& key) {
  return series_name(kHostSeries, key.first, kHostFigureNames.at(key.second));
}

std::string figure_series(const std::string& place, Direction direction) {
  return series_name(kFigureSeries, place, kDirectionNames.at(direction));
}

std::string detail_series(const std::string& place, std::string_view detail) {
  return series_name("detail/", place, detail);
}

std::string band_series(const std::string& place, Direction direction, std::size_t band) {
  return detail_series(place, fmt::format("{}/{}", kDirectionNames.at(direction), band));
}

HostRates host_rates_of(const Step& step) {
  HostRates rates;
  for (const auto& [name, moved] : step.amounts) {
    const auto slash = name.rfind('/');
    if (!name.starts_with(kHostSeries) || slash < kHostSeries.size() || moved.time <= Duration::zero()) continue;
    const auto* figure = std::ranges::find(kHostFigureNames, std::string_view(name).substr(slash + 1));
    if (figure == kHostFigureNames.end()) continue;
    rates[{name.substr(kHostSeries.size(), slash - kHostSeries.size()),
           static_cast<HostFigure>(figure - kHostFigureNames.begin())}] = std::max(moved.rate(), 0.0);
  }
  return rates;
}

}  // namespace pciemon::run
