#pragma once

#include "topology/stack_map.h"

namespace pciemon::iio {

/// Fills in the ports and mapping problems of a machine whose tree and stacks are known: which part of which
/// stack counts what. Nothing is guessed. Where a place is unknown, the parts that could be it become ports of their
/// own.
/// An `unshareable` stack was opened without the events for single parts, so it stays one port.
void place_ports(Machine& machine, const topology::MappingEvidence& evidence, const topology::Settings& settings,
                 const std::set<StackId>& unshareable);

}  // namespace pciemon::iio
