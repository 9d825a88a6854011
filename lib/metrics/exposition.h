#pragma once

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

/// In the order of the scrape. They must not outlive the subject.
std::vector<Collector> collectors_of(const Subject& subject);

/// Prometheus's text format.
std::string render(const Subject& subject);

}  // namespace pciemon::metrics
