#pragma once

#include "analysis/host_figures.h"
#include "analysis/path.h"

namespace pciemon::analysis {

struct PortReading {
  PortStatus status;
  Path path;
  bool believed_empty = false;
  std::optional<ChannelTraffic> traffic;  ///< Without its pointer to the port.
};

/// All that the totals of a run need from a snapshot. It points into no machine, so the daemon can send it to `stat`.
struct Reading {
  TimePoint taken;
  TimePoint counting_since;
  std::string host;
  std::string processor;
  bool simulated = false;
  std::string trouble;  ///< Why some or all ports are not counted.
  std::vector<PortReading> ports;
  std::vector<std::string> missing_devices;
  std::vector<DeviceTraffic> devices;
  std::map<HostKey, Progress> host_counts;
  HostRates host_ceilings;
};

Reading take_reading(const Snapshot& snapshot, std::string host = {}, bool simulated = false);

}  // namespace pciemon::analysis
