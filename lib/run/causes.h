#pragma once

#include "run/timeline.h"

/// Why a recorded run was slow. docs/commands.md states each rule.
namespace pciemon::run {

/// From the most to the least certain, which is the order of a report.
enum class CauseKind {
  kDegradedLink,
  kSwitchUplink,
  kPeerThroughCpu,
  kStarvedGpu,
  kSlowCard,
  kIommu,
  kWrongSocket,
  kMemoryBandwidth,
  kIdle
};

std::string_view to_string(CauseKind kind);

struct Cause {
  CauseKind kind;
  std::string place;  ///< The bottleneck: the address of a hop or a device, a port, a stack or a socket.
  std::string evidence;
  std::string remedy;
  std::string subject{};                    ///< What the place is called.
  std::string port{};                       ///< Of a device.
  std::vector<std::string> other_places{};  ///< Of which the same is true.
};

struct Explanation {
  std::vector<Cause> causes;
  std::vector<std::string> remarks;  ///< What is worth knowing, and is not shown to have held the run back.
};

/// Of the ports that match. Those without a figure are named as not measured.
Explanation explain(const Timeline& run, const analysis::Filter& filter = {});

}  // namespace pciemon::run
