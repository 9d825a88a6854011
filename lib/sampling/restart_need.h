#pragma once

#include "host/problem.h"

namespace pciemon::sampling {

/// Tells a process that has dropped its privilege, for which a new one could open the counters, from one that never
/// had any.
class RestartNeed {
 public:
  void note_failure_to_open(const Problem& problem) {
    if (problem.kind != Problem::Kind::kPrivilege) return;
    if (state_ == State::kStarting) state_ = State::kNeverPrivileged;
    if (state_ == State::kStarted) state_ = State::kRefusedSince;
  }

  /// The counters of the first survey have been tried.
  void note_start() {
    if (state_ == State::kStarting) state_ = State::kStarted;
  }

  [[nodiscard]] bool would_a_restart_help() const { return state_ == State::kRefusedSince; }

 private:
  enum class State { kStarting, kNeverPrivileged, kStarted, kRefusedSince };

  State state_ = State::kStarting;
};

}  // namespace pciemon::sampling
