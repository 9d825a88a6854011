#pragma once

#include <map>
#include <string>

#include "run/tally.h"

namespace pciemon::metrics {

using UserLabels = std::map<std::string, std::string>;

/// Whether Prometheus allows this name for a label, and the series of a run do not use it themselves.
bool can_be_user_label(const std::string& name);

/// The totals of a run in Prometheus's text format, with the user's labels on every series.
std::string render_run(const run::Tally& tally, const UserLabels& labels);

}  // namespace pciemon::metrics
