#pragma once

#include "topology/machine.h"
#include "topology/stack_map.h"

namespace pciemon::topology {

/// Fills in the ports, stacks and notes of a machine whose tree and uncore are known: which part of which stack counts
/// what. Nothing is guessed. Where a place is unknown, the parts that could be it become ports of their own.
void place_ports(Machine& machine, const MappingEvidence& evidence, const Settings& settings);

}  // namespace pciemon::topology
