#pragma once

#include "mapping/traffic_window.h"

namespace pciemon::mapping {

/// Raises doubt of unconfirmed ports whose counts cannot be theirs, and drops it again. To withdraw a figure takes far
/// less evidence than to move it, because no number does less harm than a wrong one.
class DoubtCheck {
 public:
  /// Judges the last of `windows`, which must be new.
  void update(const Windows& windows, const Machine& machine, std::map<pci::Address, Doubt>& doubts);

 private:
  /// What a port's windows have shown since one showed otherwise. Those without traffic show nothing.
  struct Streak {
    int against = 0;
    double own_bytes = 0;  ///< In those windows.
    bool has_no_harmless_cause = false;
    int in_favour = 0;
    Duration since_last_against{};
  };

  void judge(const Windows& windows, const Machine& machine, const Port& port, std::map<pci::Address, Doubt>& doubts);

  std::map<pci::Address, Streak> streaks_;
};

}  // namespace pciemon::mapping
