#pragma once

#include <string>
#include <vector>

#include "model/snapshot.h"

/// A snapshot with its judgements made. `top`, `stat` and the status page all show this, and /api/status is its JSON.
namespace pciemon::analysis {

struct DirectionStatus {
  std::optional<double> bytes_per_second;
  std::optional<double> utilization;
  bool saturated = false;
};

/// A device, with the figures that its driver gives.
struct DeviceStatus {
  std::string address;
  std::string name;
  PerDirection<std::optional<double>> own_bytes_per_second;
  bool is_faulty = false;
};

struct PortStatus {
  std::string port;
  std::string name;
  std::optional<int> socket;
  std::vector<std::string> devices;  ///< Their addresses and kernel names.
  std::string link;                  ///< The current state of the slowest hop, such as "Gen4 x16".
  std::vector<std::string> faults;   ///< Each names its device.
  std::optional<double> capacity;
  PerDirection<DirectionStatus> directions;
  std::optional<double> coverage;    ///< The share of the time in which DMA reads were counted and not estimated.
  std::vector<std::string> classes;  ///< Of its devices.
  /// The devices that deserve a row: those with figures of their own, and the GPUs and others that share the port with
  /// them.
  std::vector<DeviceStatus> device_rows;
  bool is_counted = false;
  std::optional<double> limit;  ///< What the utilisation is a share of.

  /// Whether the row of its only device says all that there is to say.
  [[nodiscard]] bool is_told_by_device_row() const {
    return !is_counted && device_rows.size() == 1 && device_rows.front().name == name;
  }
};

struct Status {
  std::string processor;
  bool simulated = false;
  std::string trouble;            ///< Why some or all ports are not counted.
  std::vector<PortStatus> ports;  ///< The populated ones, counted or not.
  std::string host{};
};

/// Which ports to show. Each kind of condition that is given must hold.
struct Filter {
  std::vector<std::string>
      names;  ///< A port, or a device's address, name, class or path in /dev; any one of them matches.
  std::optional<int> socket;

  [[nodiscard]] bool matches(const PortStatus& port) const;
};

/// `port` must be one of the snapshot's machine.
PortStatus describe_port(const Snapshot& snapshot, const Port& port);
Status describe(const Snapshot& snapshot, bool simulated);

}  // namespace pciemon::analysis
