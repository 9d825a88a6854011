#pragma once

#include "topology/stack_map.h"
#include "topology/survey.h"

namespace pciemon::topology {

/// Fills in the ports, stacks and mapping problems of a machine whose tree and uncore are known: which part of which
/// stack counts what. Nothing is guessed. Where a place is unknown, the parts that could be it become ports of their
/// own.
/// An `unshareable` stack was opened without the events for single parts, so it stays one port.
void place_ports(Survey& machine, const MappingEvidence& evidence, const Settings& settings,
                 const std::set<StackId>& unshareable);

}  // namespace pciemon::topology
