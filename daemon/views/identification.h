#pragma once

#include <functional>

#include "views/tally.h"

/// Which part a workload moved, and what that means for the mapping.
namespace pciemon::views {

struct Mover {
  iio::StackId stack;
  int part = 0;
  iio::PerDirection<double> bytes{};  ///< Above the baseline's mean.
  bool doubled = false;               ///< It rose further than other traffic is likely to drift.

  [[nodiscard]] double all_bytes() const { return bytes[iio::kToDevice] + bytes[iio::kFromDevice]; }
};

/// What each part carries without the workload.
class Baseline {
 public:
  void add(const std::vector<PortSummary>& interval);

  /// The parts whose mean rate in `run` is clearly above the highest interval of the baseline, the busiest first.
  /// `machine` must be one whose every part is a port.
  [[nodiscard]] std::vector<Mover> movers(const topology::Machine& machine, const std::vector<PortSummary>& run) const;

 private:
  struct Level {
    double bytes = 0;
    double seconds = 0;
    double highest_rate = 0;
  };

  std::map<std::string, iio::PerDirection<Level>> levels_;
};

std::string movers_json(const std::vector<Mover>& movers, bool simulated);

/// YAML comments, so that with the verdict the output is a configuration file.
std::string movers_text(const std::vector<Mover>& movers);

/// What happened while a device was driven.
struct Trial {
  std::vector<Mover> movers;
  int command_status = 0;
  std::optional<double> moved_bytes;  ///< Known for a load of our own.
  /// The movers against a second baseline, which takes time and is seldom needed.
  std::function<std::vector<Mover>()> movers_against_afterwards;
};

struct Verdict {
  std::string text;
  bool conclusive = false;
};

/// Says that the place of `port` is right, gives the configuration that corrects it, or says why it cannot tell.
Verdict judge(const topology::Machine& machine, const topology::Port& port, const Trial& trial);

}  // namespace pciemon::views
