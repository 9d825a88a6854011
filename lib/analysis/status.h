#pragma once

#include "analysis/path.h"
#include "model/rates.h"

/// A snapshot as `top` and the status page print it. /api/status is its JSON.
namespace pciemon::analysis {

struct DirectionStatus {
  std::optional<double> bytes_per_second;
  std::optional<double> utilization;
  bool saturated = false;
  std::optional<double> peer_bytes_per_second{};  ///< The part of its rate that goes to or from another device.
};

/// A device, by its own count. It has a utilisation if its card shares the port.
struct DeviceStatus {
  std::string address;
  std::string name;
  PerDirection<DirectionStatus> directions{};
  bool is_faulty = false;
  bool is_gpu = false;
};

struct PortStatus {
  PortNames names;
  std::string link;
  std::vector<std::string> faults;  ///< Each names its device.
  std::optional<double> capacity;
  FigureSource source = FigureSource::kNone;
  std::optional<Trust> trust;
  std::string why_no_figure;
  std::string included_in;
  PerDirection<DirectionStatus> directions;
  std::optional<double> coverage;  ///< The share of the time in which DMA reads were counted and not estimated.
  std::vector<DeviceStatus> device_rows;
  bool has_switch = false;
  std::string cards{};  ///< Their names, which the port's own may hide.
};

struct Status {
  std::string processor;
  bool simulated = false;
  std::string trouble;            ///< Why some or all ports are not counted.
  std::vector<PortStatus> ports;  ///< The populated ones, counted or not.
  std::string host{};
};

/// `port` must be a listed port of the snapshot.
PortStatus describe_port(const Snapshot& snapshot, const Port& port);
Status describe(const Snapshot& snapshot, bool simulated);

}  // namespace pciemon::analysis
