#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "load/memory.h"
#include "load/team.h"

/// What all kernels have in common: their options, their timing and their results. A kernel measures one or more rows,
/// and measures a row by repeating a fixed piece of work, which is called a pass.
namespace pciemon::load {

struct Work {
  double bytes = 0;
  double flops = 0;

  bool operator==(const Work&) const = default;
};

/// One measurement. Rates are totals over all threads.
struct Row {
  std::string name;
  double bytes_per_second = 0;
  double flops_per_second = 0;
  std::map<std::string, double> details;  ///< Each name carries its unit.
  std::vector<double> thread_bytes_per_second;
};

/// Called between passes with the row's name and its progress from 0 to 1. It returns false to end the run.
using Progress = std::function<bool(const std::string& row, double done)>;

/// The time by which a run is paced and ended. Tests replace it.
struct Timer {
  std::function<TimePoint()> now = [] { return SteadyClock().now(); };
  std::function<void(Duration)> sleep = [](Duration time) { std::this_thread::sleep_for(time); };
};

struct Run {
  const FileTree& sysfs;
  const FileTree& procfs;
  std::vector<Cpu> cpus;       ///< One thread runs on each.
  Duration duration{};         ///< For all rows together.
  std::optional<double> size;  ///< Each kernel says what it counts, and has a default.
  /// Holds the load at these bytes or FLOPs a second, whichever is not 0.
  std::optional<Work> rate;
  Progress proceed = [](const std::string& /*row*/, double /*done*/) { return true; };
  Timer timer{};

  /// Throws Error, before anything is allocated, if there is no room for this much.
  void require_memory(double bytes) const;
  /// How many times `unit` fits into 20 ms of the held rate. Passes of that size keep the load steady. The result is
  /// infinite if no rate is held.
  [[nodiscard]] double units_per_paced_pass(Work unit) const;
};

/// The first `threads` of the allowed CPUs, or all of them. Throws Error if there are fewer.
std::vector<Cpu> choose_cpus(const FileTree& sysfs, std::optional<std::size_t> threads);

struct Timing {
  /// Passes a second. While a rate is held, both include the pauses.
  double best = 0;
  double mean = 0;
  std::size_t passes = 0;
  bool interrupted = false;
};

/// Repeats `pass`, which returns the time it took, for `duration` and at least once. Throws Error if a single pass
/// is more than a held rate allows in that time.
Timing repeat(const Run& run, const std::string& row, Duration duration, Work per_pass,
              const std::function<Duration()>& pass);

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

/// A row with the mean rates.
Row make_row(std::string name, const Timing& timing, Work per_pass, std::size_t threads);

/// Throws Error unless a kernel's output is `right`. A wrong result means faulty hardware or a bug in the kernel.
void verify(bool right, const std::string& row);

}  // namespace pciemon::load
