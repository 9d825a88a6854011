#pragma once

#include "model/machine.h"
#include "topology/settings.h"

namespace pciemon::topology {

/// Gives a port, once its devices and links are known, the meaning of "busy" for it.
void apply_usage(const Settings& settings, Port& port);

}  // namespace pciemon::topology
