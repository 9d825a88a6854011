#pragma once

#include "verify/experiment.h"

/// Which part counted a workload that cannot be paused, and what that means for the mapping.
namespace pciemon::verify {

/// Gives each part its turn, on all stacks at once.
class PartWatch {
 public:
  static constexpr Duration kTurn = std::chrono::milliseconds(20);

  PartWatch(const Machine& machine, Gauges& gauges) : machine_(machine), gauges_(gauges) { watch(); }

  void next_turn();
  /// What each part has counted since the last call, scaled up to the time of all turns.
  Counts take();

 private:
  void watch();

  const Machine& machine_;
  Gauges& gauges_;
  int part_ = 0;
  Counts counts_;
};

struct RisenPart {
  StackId stack;
  int part = 0;
  PerDirection<double> bytes{};  ///< Above the other traffic.

  [[nodiscard]] double all_bytes() const { return bytes[kToDevice] + bytes[kFromDevice]; }
};

/// The busiest first. One slice of the pass is the workload, whose `moved` is 1 if its bytes are not known.
std::vector<RisenPart> risen_parts(const Pass& pass);

/// Why the first of them may not be the port's part. Empty if it is. `moved_bytes` are those that are known to have
/// crossed the port, by a load of our own or by the cards' own counts.
std::string doubt_about(const std::vector<RisenPart>& risen, const Port& port, double moved_bytes, bool are_all_bytes);

}  // namespace pciemon::verify
