#pragma once

#include <functional>
#include <string>

#include "metrics/collectors.h"

namespace pciemon::metrics {

inline constexpr const char* kContentType = "text/plain; version=0.0.4; charset=utf-8";

/// All that a scrape describes.
struct Subject {
  const Snapshot& snapshot;
  ProcessUsage process;
  bool simulated = false;
  LoadStatus load{};
  std::optional<double> textfile_time{};  ///< In seconds since 1970.
};

/// Hands over all metrics in the order of the scrape, a few at a time, so that they are never all in memory.
void collect(const Subject& subject, const std::function<void(Families)>& take);

/// Prometheus's text format.
std::string render(const Subject& subject);

}  // namespace pciemon::metrics
