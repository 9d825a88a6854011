#pragma once

#include "model/machine.h"
#include "topology/settings.h"

namespace pciemon::topology {

/// The seam between the survey and a source of counters: it knows which counter sees which root port.
class PortFinder {
 public:
  virtual ~PortFinder() = default;

  /// For a machine whose tree is known, fills in the processor and the stacks, or why there are none.
  virtual void find_counters(Machine& machine) = 0;

  /// Then fills in its ports, the channels of each stack, and what is wrong with the mapping.
  virtual void place_ports(Machine& machine, const Settings& settings) = 0;
};

}  // namespace pciemon::topology
