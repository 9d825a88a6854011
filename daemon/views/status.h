#pragma once

#include <string>
#include <vector>

#include "sampling/snapshot.h"

/// A snapshot as people see it. `top`, `stat` and the status page all show this, and /api/status is its JSON.
namespace pciemon::views {

struct PortStatus {
  std::string port;
  std::string name;
  std::optional<int> socket;
  std::vector<std::string> devices;  ///< Their addresses and kernel names.
  std::string link;                  ///< The current state of the slowest hop, such as "Gen4 x16".
  std::vector<std::string> faults;
  std::optional<double> capacity;
  iio::PerDirection<std::optional<double>> bytes_per_second;
  std::optional<double> coverage;  ///< Of DMA reads. Below 1, the rates are estimates.

  [[nodiscard]] std::optional<double> utilization(iio::Direction direction) const;
};

struct Status {
  std::string processor;
  bool simulated = false;
  std::string trouble;
  std::vector<PortStatus> ports;  ///< The populated ones, counted or not.
};

/// Which ports to show. Each kind of condition that is given must hold.
struct Filter {
  std::vector<std::string> names;  ///< A port, a device's address or a name; any one of them matches.
  std::optional<int> socket;

  [[nodiscard]] bool matches(const PortStatus& port) const;
};

/// What is wrong with a port's links. A low speed is a fault only under load.
std::vector<std::string> link_faults(const topology::Machine& machine, const topology::Port& port, bool busy);

PortStatus describe_port(const topology::Machine& machine, const topology::Port& port,
                         const sampling::PortTraffic* traffic);
Status describe(const sampling::Snapshot& snapshot, bool simulated);

std::string to_json(const Status& status);
/// Throws Error. All text comes out printable, whoever sent it.
Status status_from_json(const std::string& text);

}  // namespace pciemon::views
