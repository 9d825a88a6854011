#pragma once

#include "topology/machine.h"
#include "topology/settings.h"

namespace pciemon::topology {

/// Fills in the ports, stacks and notes of a machine whose tree and uncore are known: which part of which stack counts
/// what. Nothing is guessed. Where a place is unknown, the parts that could be it become ports of their own.
void place_ports(Machine& machine, const iio::StackBuses& discovered, const Settings& settings);

}  // namespace pciemon::topology
