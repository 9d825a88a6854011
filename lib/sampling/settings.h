#pragma once

#include <string>
#include <vector>

#include "host/clock.h"
#include "perf/pmu.h"

namespace pciemon::sampling {

/// An uncore event that the user asks for: by its libpfm4 name, or by PMU and raw fields.
struct CustomEvent {
  std::string name;
  std::string libpfm_name;
  std::string pmu;  ///< One unit such as "uncore_cha_3", or "uncore_cha" for all of them.
  perf::Fields fields;

  bool operator==(const CustomEvent&) const = default;
};

struct Settings {
  Duration interval = std::chrono::seconds(1);  ///< Between snapshots.
  /// Half of the shortest burst that must show at its full height.
  Duration utilization_interval = std::chrono::milliseconds(100);
  /// The mean turn, where ports must take turns on the byte counters. A switch costs about 30 register accesses.
  Duration turn = std::chrono::milliseconds(13);
  bool write_assist = true;   ///< Whether proxies are used.
  bool peer_to_peer = false;  ///< Whether peer traffic is counted even before it is noticed.
  bool upi = true;
  bool dram = true;
  bool ddio = false;
  bool iommu = false;
  bool latency = false;
  bool details_on_request = false;  ///< Whether those three are opened all the same, to be switched on for a recording.
  std::vector<CustomEvent> events;

  bool operator==(const Settings&) const = default;
};

}  // namespace pciemon::sampling
