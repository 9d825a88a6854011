#include "load/team.h"

#include <fmt/format.h>
#include <pthread.h>

#include <algorithm>
#include <array>

#include "host/error.h"

namespace pciemon::load {

Team::Team(std::vector<Cpu> cpus, bool pinned)
    : cpus_(std::move(cpus)), spans_(size()), everyone_(std::ssize(cpus_) + 1), workers_(std::ssize(cpus_)) {
  try {
    for (const Cpu& cpu : cpus_) {
      std::thread& thread = threads_.emplace_back([this, index = threads_.size()] { work(index); });
      if (!pinned) continue;
      std::array<cpu_set_t, 8> mask{};
      CPU_SET_S(static_cast<std::size_t>(cpu.number), sizeof mask, mask.data());
      if (const int failure = ::pthread_setaffinity_np(thread.native_handle(), sizeof mask, mask.data())) {
        throw system_failure(fmt::format("pin a thread to CPU {}", cpu.number), failure);
      }
    }
  } catch (...) {
    stop_threads();
    throw;
  }
}

Team::~Team() { stop_threads(); }

void Team::stop_threads() {
  job_ = nullptr;
  // The barrier also counts threads that could not be started, so this arrives for them too.
  static_cast<void>(everyone_.arrive(std::ssize(cpus_) - std::ssize(threads_) + 1));
  for (std::thread& thread : threads_) thread.join();
}

void Team::work(std::size_t thread) {
  const SteadyClock clock;
  for (everyone_.arrive_and_wait(); job_ != nullptr; everyone_.arrive_and_wait()) {
    wait_for_all();  // threads wake at different times, and should start together
    const TimePoint start = clock.now();
    (*job_)(thread);
    spans_[thread] = {start, clock.now()};
    everyone_.arrive_and_wait();
  }
}

Duration Team::run(const Job& job) {
  job_ = &job;
  everyone_.arrive_and_wait();
  everyone_.arrive_and_wait();
  using Span = std::pair<TimePoint, TimePoint>;
  return std::ranges::max(spans_, {}, &Span::second).second - std::ranges::min(spans_, {}, &Span::first).first;
}

}  // namespace pciemon::load
