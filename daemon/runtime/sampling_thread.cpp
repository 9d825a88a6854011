#include "runtime/sampling_thread.h"

#include <pthread.h>

#include "runtime/environment.h"

namespace pciemon {
namespace {

// A run renews its requests every second.
constexpr Duration kRequestLasts = std::chrono::seconds(3);

}  // namespace

SamplingThread::SamplingThread(std::unique_ptr<sampling::Source> source, const sampling::Settings& settings,
                               devices::OwnCounts& own)
    : own_(own), sampler_(std::move(source), real_clock(), settings) {}

SamplingThread::~SamplingThread() {
  if (!thread_.joinable()) return;
  {
    const std::lock_guard lock(sampler_mutex_);
    stopping_ = true;
  }
  wake_.notify_one();
  thread_.join();
}

void SamplingThread::adopt(std::shared_ptr<const Machine> machine, const sampling::Settings& settings,
                           bool reads_devices) {
  const std::lock_guard lock(sampler_mutex_);
  sampler_.take_device_traffic_from(nullptr);
  if (reads_devices) sampler_.take_device_traffic_from([this] { return own_.latest(); });
  sampler_.adopt(std::move(machine));
  sampler_.retime(settings);
  share_snapshot();
  wake_.notify_one();
}

void SamplingThread::start() {
  refresh_wanted_ = true;
  thread_ = std::thread([this] { sample_until_stopped(); });
}

void SamplingThread::sample_until_stopped() {
  ::pthread_setname_np(::pthread_self(), "sampler");
  std::unique_lock lock(sampler_mutex_);
  try {
    while (!stopping_) {
      if (refresh_wanted_.exchange(false)) sampler_.refresh();
      const TimePoint now = real_clock().now();
      if (now < devices_sampled_until_ && own_.poller.poll_if_due(devices::Pace::kForARun)) {
        sampler_.sample_devices();
        own_.gpus->ask();
      }
      if (counts_details() && now > details_until_.load()) {
        details_until_ = TimePoint{};
        sampler_.source().count_details(false);
      }
      const TimePoint next = sampler_.step();
      share_snapshot();
      if (!refresh_wanted_) wake_.wait_until(lock, next);
    }
  } catch (...) {
    failure_ = std::current_exception();
  }
}

void SamplingThread::share_snapshot() {
  const std::lock_guard lock(snapshot_mutex_);
  if (snapshot_ == sampler_.snapshot()) return;
  snapshot_ = sampler_.snapshot();
  snapshot_changed_.notify_all();
}

std::shared_ptr<const Snapshot> SamplingThread::snapshot() const {
  const std::lock_guard lock(snapshot_mutex_);
  return snapshot_;
}

// The sampler's lock is not taken, so that a stalled sampler cannot hold up the caller. A wake-up that is lost for
// that reason costs one sample's wait.
std::shared_ptr<const Snapshot> SamplingThread::snapshot_within(Duration age) {
  constexpr Duration kLongestWait = std::chrono::milliseconds(500);
  const TimePoint oldest = real_clock().now() - age;
  std::unique_lock lock(snapshot_mutex_);
  if (snapshot_->taken >= oldest) return snapshot_;
  refresh_wanted_ = true;
  wake_.notify_one();
  snapshot_changed_.wait_for(lock, kLongestWait, [&] { return snapshot_->taken >= oldest; });
  return snapshot_;
}

std::shared_ptr<const Snapshot> SamplingThread::flush() {
  own_.read_now();
  const std::lock_guard lock(sampler_mutex_);
  sampler_.flush();
  share_snapshot();
  return sampler_.snapshot();
}

std::shared_ptr<const Snapshot> SamplingThread::look_for_a_run() {
  own_.read_now();
  const std::lock_guard lock(sampler_mutex_);
  sampler_.refresh();
  return sampler_.snapshot();
}

void SamplingThread::prepare_for_a_run() {
  constexpr Duration kBetweenLooks = std::chrono::milliseconds(2);
  constexpr Duration kLongestWait = std::chrono::seconds(1);
  const TimePoint asked_at = real_clock().now();
  const auto is_ready = [&] {
    const std::lock_guard lock(sampler_mutex_);
    wake_.notify_one();
    return sampler_.source().prepare_for_a_run(asked_at);
  };
  while (!is_ready() && real_clock().now() < asked_at + kLongestWait) std::this_thread::sleep_for(kBetweenLooks);
}

void SamplingThread::keep_sampling_devices() {
  const std::lock_guard lock(sampler_mutex_);
  devices_sampled_until_ = real_clock().now() + kRequestLasts;
}

void SamplingThread::keep_counting_details() {
  const std::lock_guard lock(sampler_mutex_);
  details_until_ = real_clock().now() + kRequestLasts;
  sampler_.source().count_details(true);
}

std::string SamplingThread::describe_plan() {
  const std::lock_guard lock(sampler_mutex_);
  return sampler_.source().describe_plan();
}

bool SamplingThread::needs_restart() {
  const std::lock_guard lock(sampler_mutex_);
  if (failure_) std::rethrow_exception(failure_);
  return sampler_.source().needs_restart();
}

}  // namespace pciemon
