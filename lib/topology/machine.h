#pragma once

#include <optional>
#include <string>
#include <vector>

#include "iio/probe.h"
#include "iio/stack_buses.h"
#include "pci/device.h"
#include "pci/link.h"

namespace pciemon::topology {

enum class PortKind {
  kRootPort,
  kChipset,
  kAccelerator,
  kUnattributed,  ///< A part, or a whole stack, whose traffic cannot be tied to one root port.
};

std::string_view to_string(PortKind kind);

/// Whether measurement bears out the stack and part at which a port is counted.
enum class Confirmation { kNone, kByProbe, kContradicted };

/// A root port, or a source of traffic that has none.
struct Port {
  std::string id;  ///< The `port` label: "0000:17:00.0", "socket0/stack3/part4" or "socket0/stack3/all".
  PortKind kind = PortKind::kRootPort;
  std::string name;
  std::optional<pci::Address> address;
  std::optional<iio::StackId> stack;
  std::optional<int> part;
  iio::Mapping mapping = iio::Mapping::kUnknown;
  std::optional<iio::MeasuredPlace> measured;  ///< Where the probe found it, which the configuration can overrule.
  /// A part or stack on which no device is known. It is counted all the same, and is shown once it has had traffic.
  bool believed_empty = false;
  std::vector<pci::Address> bridges;    ///< The root port itself, or those of the chipset.
  std::vector<pci::Address> endpoints;  ///< None for an empty slot.
  std::vector<pci::Device> devices;     ///< Who the endpoints are.
  std::vector<pci::Link> links;
  std::optional<double> busy_bytes_per_second;  ///< From this rate on, in either direction, a root port is busy.
  bool spare = false;                           ///< Meant to be idle.

  [[nodiscard]] bool is_empty_slot() const { return kind == PortKind::kRootPort && endpoints.empty(); }
  [[nodiscard]] Confirmation confirmation() const;
  [[nodiscard]] bool is_populated_root_port() const { return kind == PortKind::kRootPort && !endpoints.empty(); }
  /// Whether devices below it can talk to each other without the CPU's counters seeing it.
  [[nodiscard]] bool has_switch() const { return kind == PortKind::kRootPort && links.size() > 1; }
  /// Bytes a second in one direction. Only a root port has one link that all its traffic crosses.
  [[nodiscard]] std::optional<double> capacity() const;
  /// A rate that the port cannot exceed, however its link retrains.
  [[nodiscard]] double ceiling() const;
};

struct Stack {
  iio::StackId id;
  int cpu = 0;  ///< Any CPU of the stack's die.
  /// Whether several of its parts are, or could become, populated.
  bool may_share = false;
  /// The ports to count, as indices into Machine::ports. A single one is counted under the all-parts mask.
  std::vector<std::size_t> ports;
};

/// All that discovery found, at one moment.
struct Machine {
  pci::Tree tree;
  iio::Uncore uncore;
  std::vector<Port> ports;
  std::vector<Stack> stacks;  ///< Those whose die is online.
  iio::ProbeResult probe;
  bool probe_refutes_published = false;  ///< It found a bus on another stack than the kernel or a table gives.
  std::vector<std::string> notes;        ///< Why a mapping is unknown or a setting has no effect, with the remedy.
};

}  // namespace pciemon::topology
