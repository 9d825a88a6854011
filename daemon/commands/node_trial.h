#pragma once

#include "analysis/acceptance.h"
#include "runtime/environment.h"

namespace pciemon::commands {

struct TrialOptions {
  topology::Settings settings;
  Duration duration{};   ///< Of each device's load.
  bool can_load = true;  ///< The environment is this machine, and no capture or simulation.
};

/// Loads the devices one after another and then all drives together, and looks at the links meanwhile.
analysis::TriedNode try_node(const Environment& environment, const TrialOptions& options);

}  // namespace pciemon::commands
