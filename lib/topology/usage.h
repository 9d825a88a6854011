#pragma once

#include "model/machine.h"
#include "topology/settings.h"

namespace pciemon::topology {

/// Gives a port, once its devices and links are known, what is expected of it: the meaning of "busy", and any
/// configured widths.
void apply_usage(const Settings& settings, Port& port);

}  // namespace pciemon::topology
