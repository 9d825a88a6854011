#include "run/step.h"

#include <algorithm>

namespace pciemon::run {

Progress Step::of(const SeriesKey& series) const {
  const auto found = amounts.find(series);
  return found != amounts.end() ? found->second : Progress{};
}

HostRates Step::host_rates() const {
  HostRates rates;
  for (const auto& [series, moved] : amounts) {
    if (series.kind == SeriesKind::kHost && moved.time > Duration::zero())
      rates[{series.place, static_cast<HostFigure>(series.which)}] = std::max(moved.rate(), 0.0);
  }
  return rates;
}

void Step::list(const Paths& paths) {
  for (const auto& [port, path] : paths) {
    if (!path.is_gone) amounts[{SeriesKind::kListed, port}].time = length;
  }
}

Step& Step::operator+=(const Step& later) {
  length += later.length;
  for (const auto& [series, moved] : later.amounts) amounts[series] += moved;
  for (const auto& [series, peak] : later.peaks) peaks[series] = std::max(peaks[series], peak);
  return *this;
}

}  // namespace pciemon::run
