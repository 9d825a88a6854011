#pragma once

#include "topology/stack_map.h"
#include "topology/survey.h"

namespace pciemon::topology {

/// Fills in the ports, stacks and mapping problems of a machine whose tree and uncore are known: which part of which
/// stack counts what. Nothing is guessed. Where a place is unknown, the parts that could be it become ports of their
/// own.
void place_ports(Survey& machine, const MappingEvidence& evidence, const Settings& settings);

}  // namespace pciemon::topology
