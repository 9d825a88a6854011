#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/status.h"

/// The way from a root port down to its devices, with all judgements made. A recording keeps these in place of the
/// machine, so that a report can be read anywhere.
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

  bool operator==(const Hop&) const = default;
};

struct PathDevice {
  std::string address;
  std::string name;
  std::string model;  ///< Vendor and device, as in "144d:a80a".
  std::string product;
  std::string iommu_mode;
  std::string device_class;

  bool operator==(const PathDevice&) const = default;
};

struct Path {
  std::string port;
  std::string name;
  std::optional<int> socket;
  std::string stack;                 ///< "socket0/stack3", or empty.
  std::vector<std::string> aliases;  ///< All names and classes of its devices.
  std::optional<double> limit;       ///< What its utilisation is a share of.
  std::optional<double> wire_speed;  ///< Of a network card's cables.
  std::vector<Hop> hops;
  std::vector<PathDevice> devices;
  std::vector<std::string> faults;  ///< Of links and of settings.

  bool operator==(const Path&) const = default;
};

Path describe_path(const Snapshot& snapshot, const Port& port, const PortStatus& status);

bool matches(const Filter& filter, const Path& path);

}  // namespace pciemon::analysis
