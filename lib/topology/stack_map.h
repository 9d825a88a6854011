#pragma once

#include <functional>
#include <set>

#include "model/machine.h"
#include "topology/settings.h"

namespace pciemon::topology {

struct StackOfBus {
  StackId stack;
  Mapping mapping = Mapping::kUnknown;
};

struct StackBuses {
  std::map<pci::Bus, StackOfBus> by_root_bus;
  std::string why_unknown;  ///< If some or all root buses could not be found.
};

/// What the machine itself says about which stack counts what. It is gathered once, because that takes privilege.
struct MappingEvidence {
  StackBuses published;  ///< From the kernel's files, or from registers and a table.
  ProbeResult probe;
};

/// The part that the CPU's documents give a root port.
using PartRule = std::function<std::optional<int>(pci::Address)>;

/// Weighs the sources of the mapping. In order of trust: the configuration, the loads of `verify`, the probe, the
/// traffic, and what is published.
class StackMap {
 public:
  StackMap(const Machine& machine, const MappingEvidence& evidence, const Settings& settings, PartRule part_rule);

  [[nodiscard]] const std::map<pci::Bus, StackOfBus>& root_buses() const { return root_buses_; }
  /// Null if it is not known. A bus up to `reach` above a stack's root bus counts as that stack's.
  [[nodiscard]] const StackOfBus* stack_of(pci::Bus bus, int reach = 0) const;
  /// The port of a CPU root port, with its devices, its place, and the evidence for that.
  [[nodiscard]] Port port_of(const pci::Function& root_port) const;
  /// Whether that measurement found a bus on another stack than the published one. Then nothing published is used.
  [[nodiscard]] bool probe_refutes_published() const { return probe_refutes_published_; }
  [[nodiscard]] bool traffic_refutes_published() const { return traffic_refutes_published_; }
  /// For a machine in which some root port has no stack.
  [[nodiscard]] Problem why_some_stack_is_unknown() const;

 private:
  /// Returns whether that refutes what is published.
  bool add_measured(pci::Bus bus, const std::set<StackId>& stacks);
  [[nodiscard]] bool part_rule_holds(pci::Bus bus) const;
  void place_by_measurement(const pci::Function& root_port, Port& port) const;

  const Machine& machine_;
  const MappingEvidence& evidence_;
  const Settings& settings_;
  PartRule part_rule_;
  std::map<pci::Address, MeasuredPlace> measured_;  ///< By the probe or by a load.
  std::map<pci::Bus, StackOfBus> root_buses_;
  bool probe_refutes_published_ = false;
  bool traffic_refutes_published_ = false;
};

inline constexpr std::string_view kRemedyForAnUnknownPlace =
    "until the 'stacks' or 'ports' settings supply the mapping, those bytes are exported by stack and part";

}  // namespace pciemon::topology
