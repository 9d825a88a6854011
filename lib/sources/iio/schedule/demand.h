#pragma once

#include <vector>

#include "iio/counting_plan.h"

/// What the ports of one stack need from its counters. The estimators' findings reach the scheduler only through this.
namespace pciemon::schedule {

enum class Need {
  kGuard,   ///< Nothing is expected, so a guard that reads zero is enough.
  kChecks,  ///< A short look now and then is enough.
  kTurns,   ///< It needs byte counters for as much of the time as it can get.
};

struct PortDemand {
  PartMask parts = 0;  ///< One part, or all of them for a port that has the stack to itself.
  Need host_flows = Need::kChecks;
  Need peer_flows = Need::kGuard;
  bool has_device = true;
  bool read_proxy_distrusted = false;
  bool read_comparison_overdue = false;
  bool can_have_peers = true;  ///< False for a chipset or an empty stack, which is not worth any switching.
  bool rests = false;          ///< Its shared stack has been silent, so one guard can do for all checks.

  bool operator==(const PortDemand&) const = default;
};

using Demand = std::vector<PortDemand>;

}  // namespace pciemon::schedule
