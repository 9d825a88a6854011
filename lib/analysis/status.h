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

struct PortStatus {
  std::string port;
  std::string name;
  std::optional<int> socket;
  std::vector<std::string> devices;  ///< Their addresses and kernel names.
  std::string link;                  ///< The current state of the slowest hop, such as "Gen4 x16".
  std::vector<std::string> faults;
  std::optional<double> capacity;
  PerDirection<DirectionStatus> directions;
  std::optional<double> coverage;  ///< The share of the time in which DMA reads were counted and not estimated.
};

struct Status {
  std::string processor;
  bool simulated = false;
  std::string trouble;            ///< Why some or all ports are not counted.
  std::vector<PortStatus> ports;  ///< The populated ones, counted or not.
};

/// Which ports to show. Each kind of condition that is given must hold.
struct Filter {
  std::vector<std::string> names;  ///< A port, a device's address or a name; any one of them matches.
  std::optional<int> socket;

  [[nodiscard]] bool matches(const PortStatus& port) const;
};

/// `traffic` is null for a port that is not counted.
PortStatus describe_port(const Machine& machine, const Port& port, const PortTraffic* traffic);
Status describe(const Snapshot& snapshot, bool simulated);

}  // namespace pciemon::analysis
