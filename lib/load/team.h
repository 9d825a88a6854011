#pragma once

#include <barrier>
#include <functional>
#include <thread>
#include <vector>

#include "host/clock.h"
#include "load/cpus.h"

namespace pciemon::load {

struct Range {
  std::size_t begin = 0;
  std::size_t end = 0;
};

/// A pool with one thread for each of the given CPUs. Each is pinned to its CPU unless `pinned` is false.
class Team {
 public:
  /// Called with the thread's index. It must not throw.
  using Job = std::function<void(std::size_t)>;

  explicit Team(std::vector<Cpu> cpus, bool pinned = true);
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  /// Runs a job on every thread. Returns the time from the first thread's start to the last one's end.
  Duration run(const Job& job);
  /// Inside a job: waits for the other threads.
  void wait_for_all() { workers_.arrive_and_wait(); }

  /// The items in a thread's even share of a number of blocks.
  [[nodiscard]] Range share(std::size_t blocks, std::size_t thread, std::size_t items_each = 1) const {
    return {blocks * thread / size() * items_each, blocks * (thread + 1) / size() * items_each};
  }
  [[nodiscard]] std::size_t size() const { return cpus_.size(); }
  [[nodiscard]] const std::vector<Cpu>& cpus() const { return cpus_; }
  /// How long a thread took for the last job.
  [[nodiscard]] Duration time_of(std::size_t thread) const { return spans_[thread].second - spans_[thread].first; }

 private:
  void work(std::size_t thread);
  void stop_threads();

  std::vector<Cpu> cpus_;
  std::vector<std::pair<TimePoint, TimePoint>> spans_;
  std::barrier<> everyone_;
  std::barrier<> workers_;
  const Job* job_ = nullptr;
  std::vector<std::thread> threads_;
};

}  // namespace pciemon::load
