#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/place.h"
#include "pci/device.h"
#include "pci/link.h"

namespace pciemon {

enum class PortKind {
  kRootPort,
  kChipset,
  kAccelerator,
  kUnattributed,  ///< A part, or a whole stack, whose traffic cannot be tied to one root port.
  kRootBus,       ///< A device directly on a root bus, such as virtio or CXL 1.1. No counter is known to see it.
};

std::string_view to_string(PortKind kind);

/// Whether measurement bears out the stack and part at which a port is counted.
enum class Confirmation { kNone, kByProbe, kByTraffic, kByLoad, kContradicted };

inline constexpr std::string_view kSomeUnattributedPort = "unattributed";

/// Twice what a Gen6 x16 link carries, and so more than any stack does.
inline constexpr double kMostBytesPerSecondOfAnyPort = 256e9;

/// A root port, or a source of traffic that has none.
struct Port {
  std::string id;  ///< The `port` label: "0000:17:00.0", "socket0/stack3/part4" or "socket0/stack3/all".
  PortKind kind = PortKind::kRootPort;
  std::string name;
  std::optional<pci::Address> address;
  std::optional<StackId> stack;
  std::optional<int> part;
  Mapping mapping = Mapping::kUnknown;
  std::optional<MeasuredPlace> measured;         ///< Where the probe found it, which the configuration can overrule.
  std::optional<MeasuredPlace> seen_in_traffic;  ///< Where its devices' own bytes turned up.
  std::optional<MeasuredPlace> seen_under_load;  ///< Where `verify` found it.
  bool stack_is_undivided = false;               ///< All parts are counted together, so its own plays no role.
  Trust trust = Trust::kConfirmed;
  /// For a port without a channel of its own: the port of the channel that has its bytes among others, or
  /// kSomeUnattributedPort. Empty if no channel sees it.
  std::string counted_in;
  /// A part or stack on which no device is known. It is counted all the same, and is shown once it has had traffic.
  bool believed_empty = false;
  std::vector<pci::Address> bridges;    ///< The root port itself, or those of the chipset.
  std::vector<pci::Address> endpoints;  ///< None for an empty slot.
  std::vector<pci::Device> devices;     ///< Who the endpoints are.
  std::vector<pci::Link> links;
  std::optional<double> busy_bytes_per_second;  ///< From this rate on, in either direction, a root port is busy.
  /// If it serves only network cards: what their cables carry, and 0 without a carrier.
  std::optional<double> wire_bytes_per_second;
  bool spare = false;  ///< Meant to be idle.

  [[nodiscard]] bool is_empty_slot() const { return kind == PortKind::kRootPort && endpoints.empty(); }
  /// Whether that measurement agrees with where the port is counted. Absent if it says nothing, or too little.
  [[nodiscard]] std::optional<bool> probe_agrees() const;
  [[nodiscard]] std::optional<bool> traffic_agrees() const;
  [[nodiscard]] std::optional<bool> load_agrees() const;
  [[nodiscard]] Confirmation confirmation() const;
  [[nodiscard]] bool is_populated_root_port() const { return kind == PortKind::kRootPort && !endpoints.empty(); }
  /// Whether all its traffic crosses this one of its links, which only holds for a root port.
  [[nodiscard]] bool is_carried_by(const pci::Link& link) const {
    return kind == PortKind::kRootPort && link.carries_all;
  }
  /// Whether devices below it can talk to each other without the CPU's counters seeing it.
  [[nodiscard]] bool has_switch() const;
  /// Of its most telling device.
  [[nodiscard]] std::optional<pci::DeviceClass> device_class() const;
  /// Bytes a second in one direction. Only a root port has one link that all its traffic crosses.
  [[nodiscard]] std::optional<double> capacity() const;
  /// The same at the speed at which the links run now, which idle devices lower.
  [[nodiscard]] std::optional<double> line_rate() const;
  /// Of the links that all its traffic crosses, the one that sets the capacity. Null if that is not known.
  [[nodiscard]] const pci::Link* slowest_hop() const;
  /// A rate that the port cannot exceed, however its link retrains.
  [[nodiscard]] double ceiling() const;
  /// The same for the link of one of its devices.
  [[nodiscard]] double ceiling_of(const pci::Device& device) const;
};

std::vector<const pci::Device*> devices_of(const Port& port);

/// "card0, card1", with at most `most` names and then "+2" for the rest. GPUs come first, then NICs, then drives.
std::string list_devices(std::vector<const pci::Device*> devices, std::size_t most);
std::string list_devices(const Port& port, std::size_t most);

}  // namespace pciemon
