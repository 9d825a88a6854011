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

/// One thread for each of some CPUs, and as a rule pinned to it.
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
  void meet() { workers_.arrive_and_wait(); }

  /// A thread's even share of `count` items.
  [[nodiscard]] Range share(std::size_t count, std::size_t thread) const {
    return {count * thread / size(), count * (thread + 1) / size()};
  }
  [[nodiscard]] std::size_t size() const { return cpus_.size(); }
  [[nodiscard]] const std::vector<Cpu>& cpus() const { return cpus_; }
  /// How long a thread took for the last job.
  [[nodiscard]] Duration time_of(std::size_t thread) const { return spans_[thread].second - spans_[thread].first; }

 private:
  void work(std::size_t thread);
  void dismiss();

  std::vector<Cpu> cpus_;
  std::vector<std::pair<TimePoint, TimePoint>> spans_;
  std::barrier<> everyone_;
  std::barrier<> workers_;
  const Job* job_ = nullptr;
  std::vector<std::thread> threads_;
};

}  // namespace pciemon::load
