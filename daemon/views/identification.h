#pragma once

#include "views/tally.h"

/// Which part a workload moved, and what that means for the mapping.
namespace pciemon::views {

struct Mover {
  iio::StackId stack;
  int part = 0;
  iio::PerDirection<double> bytes{};  ///< Above the baseline's mean.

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

/// YAML comments, so that with advice() the output is a configuration file.
std::string movers_text(const std::vector<Mover>& movers);

/// The mover that stands out from the others, or null.
const Mover* clear_mover(const std::vector<Mover>& movers);

/// Says that the port's place is right, or gives the configuration that corrects it.
std::string advice(const topology::Port& port, const Mover& mover);

}  // namespace pciemon::views
