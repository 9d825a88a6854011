#pragma once

#include "model/port.h"
#include "model/progress.h"
#include "model/usage.h"

namespace pciemon {

struct FlowTraffic {
  double bytes = 0;
  /// The bytes with an estimate of what has moved since the flow was last counted, and the time that they stand for.
  /// Unlike `bytes`, it can turn out too high.
  Progress estimate;
  std::optional<double> bytes_per_second;  ///< Over the last interval.
  Duration observed{};                     ///< In which a byte counter or a trusted proxy ran.
  Duration planned{};
  Duration left_out{};             ///< Neither observed nor estimated.
  std::optional<double> coverage;  ///< The share of the last interval in which the flow was counted.
};

/// What a channel has counted. A channel is what one hardware counter can tell apart. It goes by the name of its port,
/// which is a root port if the channel is known to sum only that one.
struct ChannelTraffic : Usage {
  const Port* port = nullptr;                 ///< In the snapshot's machine.
  PerFlow<std::optional<FlowTraffic>> flows;  ///< A flow that the source does not count is absent.
  std::optional<bool> write_assisted;         ///< Absent where nothing is shared, or there is no free-running counter.
  bool writes_are_unsettled = false;          ///< Some were seen that may be this port's, and are not yet in its total.
  bool overruns_its_link = false;             ///< It is withheld, but its counts are probably true of another port.
};

}  // namespace pciemon
