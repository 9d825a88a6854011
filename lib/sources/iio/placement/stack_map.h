#pragma once

#include <set>

#include "iio/probe.h"
#include "iio/stack_buses.h"
#include "model/machine.h"
#include "topology/settings.h"

namespace pciemon::iio {

/// What the machine itself says about which stack counts what. All but the traffic is gathered once, because that takes
/// privilege.
struct MappingEvidence {
  StackBuses published;  ///< From the kernel's files, or from registers and a table.
  ProbeResult probe;
  TrafficFindings traffic{};
};

/// The functions whose configuration space the probe reads: every CPU root port, also of an empty slot, and one
/// function of the chipset or of an accelerator on each root bus. Those that a read would wake are left out.
std::vector<ProbeTarget> choose_probe_targets(const FileTree& sysfs, const Machine& machine);

/// Weighs the sources of the mapping. In order of trust: the configuration, the probe, the traffic, and what is
/// published.
class StackMap {
 public:
  StackMap(const pci::Tree& tree, const MappingEvidence& evidence, const topology::Settings& settings);

  [[nodiscard]] const std::map<pci::Bus, StackOfBus>& root_buses() const { return root_buses_; }
  /// The stack of a function on a root bus, or null if that is not known.
  [[nodiscard]] const StackOfBus* stack_of(const pci::Function& function) const;
  /// Sets the stack, part, mapping and confirmation of the port of a CPU root port.
  void place(const pci::Function& root_port, const Generation& generation, Port& port) const;
  /// Whether that measurement found a bus on another stack than the published one. Then nothing published is used.
  [[nodiscard]] bool probe_refutes_published() const { return probe_refutes_published_; }
  [[nodiscard]] bool traffic_refutes_published() const { return traffic_refutes_published_; }

 private:
  /// Returns whether that refutes what is published.
  bool add_measured(pci::Bus bus, const std::set<StackId>& stacks);
  [[nodiscard]] std::optional<MeasuredPlace> place_in_traffic(const pci::Function& root_port) const;
  [[nodiscard]] bool part_rule_holds(pci::Bus bus, const Generation& generation) const;

  const MappingEvidence& evidence_;
  const topology::Settings& settings_;
  std::map<pci::Bus, StackOfBus> root_buses_;
  bool probe_refutes_published_ = false;
  bool traffic_refutes_published_ = false;
};

}  // namespace pciemon::iio
