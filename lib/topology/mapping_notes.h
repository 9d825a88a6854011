#pragma once

#include "model/machine.h"
#include "topology/settings.h"

/// What the user is told about the mapping, once the ports have their places.
namespace pciemon::topology {

/// Adds a mapping problem for each port that a measurement puts elsewhere, and each setting that has no effect.
void note_mapping_problems(Machine& machine, const Settings& settings);

/// Logs the mapping problems that are new, and each port that its traffic has moved, with the setting that would keep
/// it there.
void log_mapping_changes(const Machine& before, const Machine& after);

}  // namespace pciemon::topology
