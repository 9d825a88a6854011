#pragma once

#include <map>

#include "analysis/tally.h"

/// Which part counted a workload, and what that means for the mapping.
namespace pciemon::analysis {

/// A part whose traffic rose during the workload.
struct Mover {
  StackId stack;
  int part = 0;
  PerDirection<double> bytes{};  ///< Above the baseline's mean.
  bool doubled = false;          ///< It rose further than other traffic is likely to drift.

  [[nodiscard]] double all_bytes() const { return bytes[kToDevice] + bytes[kFromDevice]; }
};

/// What each part carries without the workload.
class Baseline {
 public:
  void add(const std::vector<PortSummary>& interval);

  /// The parts whose mean rate in `run` is clearly above the highest interval of the baseline, the busiest first.
  /// `machine` must be one whose every part is a port.
  [[nodiscard]] std::vector<Mover> movers(const Machine& machine, const std::vector<PortSummary>& run) const;

  /// The bytes by which the own counters of a port's devices rose above the baseline's mean, if it has such counters.
  [[nodiscard]] std::optional<double> own_bytes(const Port& port, const std::vector<PortSummary>& run) const;

 private:
  struct Level {
    double bytes = 0;
    double seconds = 0;
    double highest_rate = 0;
  };

  std::map<std::string, PerDirection<Level>> levels_;
  std::map<std::string, Progress> own_levels_;
};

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

}  // namespace pciemon::analysis
