#pragma once

#include "model/machine.h"
#include "topology/settings.h"

namespace pciemon::topology {

/// Gives a port whose devices and links are known its name, and what "busy" means for it.
void apply_usage(const Settings& settings, Port& port);

}  // namespace pciemon::topology
