#pragma once

#include <map>

#include "mapping/traffic_window.h"

/// Which part counted a workload, and what that means for the mapping.
namespace pciemon::mapping {

/// A part whose traffic rose during the workload.
struct Mover {
  StackId stack;
  int part = 0;
  PerDirection<double> bytes{};  ///< Above the baseline's mean.
  bool doubled = false;          ///< It rose further than other traffic is likely to drift.

  [[nodiscard]] double all_bytes() const { return bytes[kToDevice] + bytes[kFromDevice]; }
};

/// The parts whose rate in `run` rose above the baseline, the busiest first. Each part must have been a channel.
std::vector<Mover> find_movers(const Windows& baseline, const TrafficWindow& run);

/// The bytes by which the own counts of a root port's devices rose above the baseline.
double own_bytes_above(const Windows& baseline, const TrafficWindow& run, const Port& port);

/// What happened while a device was driven.
struct Trial {
  std::vector<Mover> movers;
  int command_status = 0;
  std::optional<double> moved_bytes;  ///< Known for a load of our own.
  /// The movers against a second baseline, taken after the workload. It takes time, and is seldom needed.
  std::optional<std::vector<Mover>> movers_against_afterwards;
  std::optional<double> own_bytes{};  ///< By the own counters of the port's devices.
};

struct Verdict {
  enum class Kind { kCannotTell, kNeedsSecondBaseline, kMappingIsRight, kMappingIsWrong };

  Kind kind = Kind::kCannotTell;
  std::string doubt{};                  ///< Why it cannot tell. Empty if nothing moved.
  const Port* present_owner = nullptr;  ///< The other port to which the busiest mover is mapped.

  [[nodiscard]] bool is_conclusive() const { return kind == Kind::kMappingIsRight || kind == Kind::kMappingIsWrong; }
};

/// Whether the busiest mover of the trial is where `port` is mapped.
Verdict judge(const Machine& machine, const Port& port, const Trial& trial);

}  // namespace pciemon::mapping
