#pragma once

#include <map>

#include "model/snapshot.h"

namespace pciemon::analysis {

/// Bytes a second between two snapshots. The counters are named by their place in the CPU and not by the port that is
/// mapped there, so a window stays true when the mapping changes. What was not measured has no entry.
struct TrafficWindow {
  std::map<StackId, PerDirection<double>> stacks;
  std::map<std::pair<StackId, int>, PerDirection<double>> parts;
  std::map<pci::Address, PerDirection<double>> own_by_root_port;
  std::map<pci::Bus, PerDirection<double>> own_by_root_bus;
};

TrafficWindow window_between(const Snapshot& before, const Snapshot& after);

/// The root bus of a root port, or of the VMD controller that holds it.
pci::Bus root_bus_of(const Machine& machine, const Port& root_port);

}  // namespace pciemon::analysis
