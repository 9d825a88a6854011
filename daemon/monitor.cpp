#include "monitor.h"

#include <pthread.h>

#include <random>

namespace pciemon {

Monitor::Monitor(Environment environment, config::Config config)
    : environment_(std::move(environment)),
      config_(std::move(config)),
      surveyor_(environment_.surveyor()),
      interval_(config_.sampling.interval),
      sampler_(*environment_.sysfs, *environment_.perf, real_clock(), config_.sampling, std::random_device()()) {
  survey();
  share_snapshot();
}

Monitor::~Monitor() {
  if (!thread_.joinable()) return;
  {
    const std::lock_guard lock(sampler_mutex_);
    stopping_ = true;
  }
  wake_.notify_one();
  thread_.join();
}

void Monitor::start() {
  thread_ = std::thread([this] { sample_until_stopped(); });
}

void Monitor::sample_until_stopped() {
  ::pthread_setname_np(::pthread_self(), "sampler");
  std::unique_lock lock(sampler_mutex_);
  try {
    while (!stopping_) {
      const TimePoint next = sampler_.step();
      share_snapshot();
      wake_.wait_until(lock, next);
    }
  } catch (...) {
    failure_ = std::current_exception();
  }
}

void Monitor::share_snapshot() {
  const std::lock_guard lock(snapshot_mutex_);
  snapshot_ = sampler_.snapshot();
}

std::shared_ptr<const sampling::Snapshot> Monitor::snapshot() const {
  const std::lock_guard lock(snapshot_mutex_);
  return snapshot_;
}

std::shared_ptr<const sampling::Snapshot> Monitor::flush() {
  const std::lock_guard lock(sampler_mutex_);
  sampler_.flush();
  share_snapshot();
  return sampler_.snapshot();
}

void Monitor::survey() {
  auto machine = surveyor_.survey(config_.topology);
  next_survey_ = real_clock().now() + config_.survey_interval;
  const std::lock_guard lock(sampler_mutex_);
  sampler_.adopt(std::move(machine));
  sampler_.retime(config_.sampling);
  wake_.notify_one();
}

void Monitor::watch() {
  if (real_clock().now() >= next_survey_ || surveyor_.inventory_changed()) survey();
}

void Monitor::reconfigure(config::Config config) {
  config_ = std::move(config);
  interval_ = config_.sampling.interval;
  survey();
}

bool Monitor::alive() const {
  constexpr Duration kGrace = std::chrono::seconds(5);
  return real_clock().now() - snapshot()->taken <= 2 * interval_.load() + kGrace;
}

bool Monitor::needs_restart() {
  const std::lock_guard lock(sampler_mutex_);
  if (failure_) std::rethrow_exception(failure_);
  return sampler_.needs_restart();
}

}  // namespace pciemon
