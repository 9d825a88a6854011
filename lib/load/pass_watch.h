#pragma once

#include <atomic>

#include "load/run.h"

namespace pciemon::load {

/// Lets the threads of a long pass notice Ctrl-C, and the end of the run's duration, between two pieces of their work.
class PassWatch {
 public:
  PassWatch(const Run& run, std::string row) : run_(run), row_(std::move(row)) {}

  /// The duration counts from here. Before, only Ctrl-C ends anything.
  void start_timing() { started_ = run_.timer.now(); }

  /// Any thread may ask, and thread 0 looks. Once it is true, it stays so.
  bool is_over(std::size_t thread);

  [[nodiscard]] bool has_ended_a_pass() const { return is_over_; }

 private:
  const Run& run_;
  std::string row_;
  std::optional<TimePoint> started_;
  TimePoint next_look_;
  std::atomic<bool> is_over_ = false;
};

}  // namespace pciemon::load
