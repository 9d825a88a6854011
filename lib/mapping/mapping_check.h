#pragma once

#include "mapping/doubt.h"

namespace pciemon::mapping {

/// Finds which counter sees which port, by comparing the devices' own bytes with every stack, and then with every part
/// of the stack that was found. docs/hardware.md explains the rules.
class MappingCheck {
 public:
  /// The least time between two snapshots. Some drivers' counters are two seconds late.
  static constexpr Duration kWindow = std::chrono::seconds(5);

  /// Takes a snapshot whose devices have just been read. Returns its machine's findings, with all that is clear by now.
  /// A finding stays through idle times, until the traffic shows otherwise.
  TrafficFindings add(std::shared_ptr<const Snapshot> snapshot);

 private:
  std::shared_ptr<const Snapshot> last_;
  Windows windows_;
  DoubtCheck doubts_;
};

}  // namespace pciemon::mapping
