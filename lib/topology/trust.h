#pragma once

#include "model/machine.h"

namespace pciemon::topology {

/// Gives each placed port its trust, and takes its channel from one that is doubted. That channel goes on under the
/// name of its place, so its bytes stay in the totals, and the traffic can still show where the port belongs. Then
/// tells each port without a channel where its bytes are.
void weigh_trust(Machine& machine);

}  // namespace pciemon::topology
