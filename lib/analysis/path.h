#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/filter.h"
#include "model/fault.h"
#include "model/snapshot.h"

/// The way from a root port down to its devices, with all judgements made. Every view describes a port by
/// this, and a recording keeps it in place of the machine, so that a report can be read anywhere.
namespace pciemon::analysis {

/// A wire that carries payload. Rates are bytes a second in one direction.
struct Hop {
  std::string address;  ///< Of its lower end.
  std::string label;    ///< "nvme0 in slot 4 (0000:b1:00.0)".
  int depth = 0;
  std::string mode;
  std::string expected_mode;
  std::optional<double> line_rate;
  std::optional<double> expected_line_rate;
  std::optional<double> ceiling;  ///< Of payload, in the present mode.
  bool carries_all = false;
  std::optional<double> oversubscription;  ///< Only the uplink of a switch has one.
  std::string settings;
  std::vector<std::string> devices;  ///< The addresses of those below it.
  /// Of a card that shares its port and has a figure of its own: what its utilisation is a share of.
  std::optional<double> limit{};
  std::optional<double> working_ceiling{};  ///< As `topology` gives it: at the speed that the link has under load.

  std::optional<double> busy_from{};  ///< Below this rate it is idle. Absent unless silence would prove that.

  bool operator==(const Hop&) const = default;
};

struct PathDevice {
  std::string address;
  std::string name;
  std::string model;  ///< Vendor and device, as in "144d:a80a".
  std::string product;
  std::string iommu_mode;
  std::string device_class;
  bool counts_itself = false;

  [[nodiscard]] bool is_of_class(pci::DeviceClass wanted) const { return device_class == to_string(wanted); }
  bool operator==(const PathDevice&) const = default;
};

struct Path {
  PortNames names;
  std::string stack;  ///< "socket0/stack3". Empty if that is unknown or doubted.
  std::string link;   ///< The current state of the slowest hop, such as "Gen4 x16".
  std::optional<double> capacity;
  std::optional<double> limit;       ///< What its utilisation is a share of.
  std::optional<double> wire_speed;  ///< Of a network card's cables.
  std::vector<Hop> hops;
  std::vector<PathDevice> devices;
  std::vector<Fault> faults;

  // As in its LinkFigure.
  FigureSource source = FigureSource::kNone;
  std::optional<Trust> trust;
  std::string why_no_figure;
  std::string included_in;

  bool is_unattributed = false;
  bool is_gone = false;  ///< It was there earlier in the run.

  [[nodiscard]] const std::string& port() const { return names.port; }
  [[nodiscard]] const std::string& name() const { return names.name; }
  [[nodiscard]] bool has_figures() const;
  /// The devices with counts of their own, and the cards without one that share the port.
  [[nodiscard]] std::vector<const PathDevice*> devices_with_a_row() const;
  /// The link of a device's card. Null if it has none.
  [[nodiscard]] const Hop* last_hop_to(const PathDevice& device) const;
  /// The same, if that link has a figure apart from the port's.
  [[nodiscard]] const Hop* card_of(const PathDevice& device) const;
  /// How many of the devices with a row are below this link.
  [[nodiscard]] std::ptrdiff_t devices_on(const Hop& hop) const;
  [[nodiscard]] bool has_switch() const { return hops.size() > 1 && hops.front().depth < hops.back().depth; }
  /// Those of its links and cards that are present.
  [[nodiscard]] std::vector<Fault> present_faults() const;
  /// One sentence for each.
  [[nodiscard]] std::vector<std::string> link_fault_texts() const;

  bool operator==(const Path&) const = default;
};

/// `port` must be one of the snapshot's machine.
Path describe_path(const Snapshot& snapshot, const Port& port);

}  // namespace pciemon::analysis
