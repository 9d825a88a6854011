#pragma once

#include <string>

#include "metrics/metric.h"

namespace pciemon::metrics {

inline constexpr const char* kContentType = "text/plain; version=0.0.4; charset=utf-8";

/// Prometheus's text format. Series are made anew each time, so those of a removed device vanish.
std::string render(const Subject& subject);

}  // namespace pciemon::metrics
