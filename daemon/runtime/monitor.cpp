#include "runtime/monitor.h"

#include <pthread.h>

#include <algorithm>
#include <random>
#include <utility>

#include "host/error.h"
#include "host/log.h"
#include "host/system.h"

namespace pciemon {

std::int64_t count_devices(const Machine& machine) {
  std::int64_t devices = 0;
  for (const Port& port : machine.ports) devices += std::ssize(port.devices);
  return devices;
}

Monitor::Monitor(Environment environment, config::Config config)
    : environment_(std::move(environment)),
      config_(std::move(config)),
      host_name_(read_host_name(*environment_.procfs)),
      surveyor_(environment_.surveyor()),
      devices_(environment_.sysfs, real_clock()),
      gpus_(environment_.gpu_counts()),
      interval_(config_.sampling.interval),
      sampler_(environment_.source(config_.sampling), real_clock(), config_.sampling) {
  // A thread that hung now would keep the privilege. The cables can wait, but a GPU's name must not change later.
  surveyor_.read_slow_files_from({nullptr, environment_.procfs});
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
  surveyor_.read_slow_files_from(environment_.slow_files());
  next_survey_ = {};
  follow_gpus();
  survey_if_needed();
  watched_at_ = real_clock().now();
  refresh_wanted_ = true;
  devices_.poll();
  thread_ = std::thread([this] { sample_until_stopped(); });
}

void Monitor::sample_until_stopped() {
  ::pthread_setname_np(::pthread_self(), "sampler");
  std::unique_lock lock(sampler_mutex_);
  try {
    while (!stopping_) {
      if (refresh_wanted_.exchange(false)) sampler_.refresh();
      if (real_clock().now() < devices_sampled_until_) sample_devices_for_a_run();
      const TimePoint next = sampler_.step();
      share_snapshot();
      if (!refresh_wanted_) wake_.wait_until(lock, next);
    }
  } catch (...) {
    failure_ = std::current_exception();
  }
}

void Monitor::sample_devices_for_a_run() {
  const TimePoint now = real_clock().now();
  const Duration round = devices_.cost_of_a_round();
  if (!budget_for_runs_.can_afford(round, now) || !devices_.poll_if_due(devices::Pace::kForARun)) return;
  const Duration before = cpu_time_of_this_thread();
  sampler_.sample_devices();
  gpus_->ask();
  budget_for_runs_.charge(round + cpu_time_of_this_thread() - before, now);
}

void Monitor::share_snapshot() {
  const std::lock_guard lock(snapshot_mutex_);
  if (snapshot_ == sampler_.snapshot()) return;
  snapshot_ = sampler_.snapshot();
  snapshot_changed_.notify_all();
}

std::shared_ptr<const Snapshot> Monitor::snapshot() const {
  const std::lock_guard lock(snapshot_mutex_);
  return snapshot_;
}

// The sampler's lock is not taken, so that a stalled sampler cannot hold up the caller. A wake-up that is lost for
// that reason costs one sample's wait.
std::shared_ptr<const Snapshot> Monitor::snapshot_within(Duration age) {
  constexpr Duration kLongestWait = std::chrono::milliseconds(500);
  const TimePoint oldest = real_clock().now() - age;
  std::unique_lock lock(snapshot_mutex_);
  if (snapshot_->taken >= oldest) return snapshot_;
  refresh_wanted_ = true;
  wake_.notify_one();
  snapshot_changed_.wait_for(lock, kLongestWait, [&] { return snapshot_->taken >= oldest; });
  return snapshot_;
}

std::string Monitor::describe_plan() {
  const std::lock_guard lock(sampler_mutex_);
  return sampler_.source().describe_plan();
}

std::shared_ptr<const Snapshot> Monitor::flush() {
  read_devices_now();
  const std::lock_guard lock(sampler_mutex_);
  sampler_.flush();
  share_snapshot();
  return sampler_.snapshot();
}

std::shared_ptr<const Snapshot> Monitor::look_for_a_run() {
  read_devices_now();
  budget_for_runs_.charge(devices_.cost_of_a_round(), real_clock().now());
  const std::lock_guard lock(sampler_mutex_);
  sampler_.refresh();
  return sampler_.snapshot();
}

void Monitor::prepare_for_a_run() {
  constexpr Duration kBetweenLooks = std::chrono::milliseconds(2);
  const TimePoint asked_at = real_clock().now();
  const auto is_ready = [&] {
    const std::lock_guard lock(sampler_mutex_);
    wake_.notify_one();
    return sampler_.source().prepare_for_a_run(asked_at);
  };
  while (!is_ready() && real_clock().now() < asked_at + kWatchPeriod) std::this_thread::sleep_for(kBetweenLooks);
}

// A client that waits for the budget renews nothing meanwhile.
TimePoint Monitor::when_a_request_lapses() {
  const TimePoint now = real_clock().now();
  return std::max(now, budget_for_runs_.charge({}, now)) + 3 * kWatchPeriod;
}

void Monitor::keep_sampling_devices() {
  const std::lock_guard lock(sampler_mutex_);
  devices_sampled_until_ = when_a_request_lapses();
}

void Monitor::keep_counting_details() {
  const std::lock_guard lock(sampler_mutex_);
  details_until_ = when_a_request_lapses();
  sampler_.source().count_details(true);
}

bool Monitor::are_details_still_wanted() {
  const std::lock_guard lock(sampler_mutex_);
  if (details_until_ && real_clock().now() > *details_until_) {
    details_until_.reset();
    sampler_.source().count_details(false);
  }
  return details_until_.has_value();
}

// A capture lists the devices, and holds none of their counts.
bool Monitor::reads_devices() const { return config_.device_counters && !environment_.recorded_probe; }

void Monitor::read_devices_now() {
  constexpr Duration kPatienceWithGpus = std::chrono::milliseconds(250);
  gpus_->wait(kPatienceWithGpus);  // for an earlier question, whose answer would be old
  gpus_->ask();
  devices_.poll();
  devices_.wait_for_round();
  gpus_->wait(kPatienceWithGpus);
}

std::vector<DeviceTraffic> Monitor::device_traffic() const {
  std::vector<DeviceTraffic> all;
  std::ranges::merge(devices_.traffic(), gpus_->traffic(), std::back_inserter(all), {}, &DeviceTraffic::address,
                     &DeviceTraffic::address);
  return all;
}

void Monitor::follow_gpus() {
  constexpr double kGen5X16 = 64e9;  // for a link that is not known, as in a virtual machine
  devices::GpuRates gpus;
  for (const Port& port : survey_->ports) {
    for (const pci::Device& device : port.devices) {
      const double ceiling = port.ceiling_of(device);
      if (device.driver == "nvidia" && device.device_class == pci::DeviceClass::kGpu)
        gpus[device.address] = ceiling < kMostBytesPerSecondOfAnyPort ? ceiling : kGen5X16;
    }
  }
  if (!reads_devices() || !(config_.nvml || environment_.simulated)) gpus.clear();
  try {
    if (surveyor_.note_counted_gpus(gpus_->follow(gpus))) next_survey_ = {};
  } catch (const Error& error) {
    log::warning(error.what());
  }
  gpus_->ask();
}

void Monitor::find_counted_gpus() {
  next_survey_ = TimePoint::max();
  follow_gpus();
  gpus_->wait(std::chrono::seconds(5));
  follow_gpus();
  survey_if_needed();
}

void Monitor::wait_for_peer_traffic() const {
  constexpr Duration kTimeToNoticeIt = std::chrono::seconds(3);
  const auto has_a_gpu_behind_a_switch = [](const Port& port) {
    return port.stack && port.has_switch() && port.device_class() == pci::DeviceClass::kGpu;
  };
  if (!simulated() && std::ranges::any_of(survey_->ports, has_a_gpu_behind_a_switch))
    std::this_thread::sleep_for(kTimeToNoticeIt);
}

void Monitor::survey() {
  // A device takes about 200 us, so this keeps the surveys of a large host at 1 % of a core.
  constexpr Duration kLeastIntervalPerDevice = std::chrono::milliseconds(20);
  const Duration before = cpu_time_of_this_thread();
  survey_ = surveyor_.survey(config_.topology);
  devices_.follow(reads_devices() ? std::span<const Port>(survey_->ports) : std::span<const Port>());
  const Duration least_interval = count_devices(*survey_) * kLeastIntervalPerDevice;
  surveyed_at_ = real_clock().now();
  next_survey_ = surveyed_at_ + std::max(config_.survey_interval, least_interval);
  const std::lock_guard lock(sampler_mutex_);
  sampler_.take_device_traffic_from(nullptr);
  if (reads_devices()) sampler_.take_device_traffic_from([this] { return device_traffic(); });
  sampler_.adopt(survey_);
  sampler_.retime(config_.sampling);
  wake_.notify_one();
  cost_of_a_survey_ = cpu_time_of_this_thread() - before;
}

// These get a fifth of the budget on top of it, since a run needs the links' state however short of readings it is.
void Monitor::survey_for_a_run() {
  if (real_clock().now() >= surveyed_at_ + 5 * budget_for_runs_.time_to_pay_for(cost_of_a_survey_)) next_survey_ = {};
}

// A survey that fails says nothing about the machine, so counting goes on with the last description.
void Monitor::survey_if_needed() {
  try {
    if (real_clock().now() >= next_survey_ || surveyor_.inventory_changed()) survey();
    surveys_failing_ = false;
  } catch (const Error& error) {
    if (!std::exchange(surveys_failing_, true))
      log::warning(std::string(error.what()) +
                   "; counting goes on, and changes of devices are noticed once this has passed");
  }
}

// The devices are being read. The hardware counters are read right after them, so that both speak of the same time.
void Monitor::check_mapping() {
  const auto can_be_checked = [&](const Port& port) {
    const auto has_counters = [](const pci::Device& device) { return !device.class_devices.empty(); };
    return port.kind == PortKind::kRootPort &&
           (port.trust != Trust::kConfirmed || (reads_devices() && std::ranges::any_of(port.devices, has_counters)));
  };
  if (real_clock().now() < next_mapping_check_ || config_.topology.watch_every_part || survey_->stacks.empty() ||
      std::ranges::none_of(survey_->ports, can_be_checked)) {
    return;
  }
  next_mapping_check_ = real_clock().now() + mapping::MappingCheck::kWindow - kWatchPeriod / 2;
  devices_.wait_for_round();
  const auto now = snapshot_within(Duration::zero());
  TrafficFindings findings = mapping_check_.add(now);
  if (findings == now->machine->traffic_findings) return;
  surveyor_.learn(std::move(findings));
  next_survey_ = {};
}

void Monitor::watch() {
  follow_gpus();
  if (devices_.poll_if_due(devices::Pace::kUsual)) check_mapping();
  if (are_details_still_wanted()) survey_for_a_run();
  survey_if_needed();
  watched_at_ = real_clock().now();
}

void Monitor::reconfigure(config::Config config) {
  config_ = std::move(config);
  interval_ = config_.sampling.interval;
  next_survey_ = {};
  survey_if_needed();
}

std::optional<std::string_view> Monitor::stalled_part() const {
  constexpr Duration kGrace = std::chrono::seconds(5);
  const TimePoint now = real_clock().now();
  if (now - snapshot()->taken > 2 * interval_.load() + kGrace) return "sampling loop";
  if (now - watched_at_.load() > 2 * kWatchPeriod + kGrace) return "main loop";
  return std::nullopt;
}

bool Monitor::needs_restart() {
  const std::lock_guard lock(sampler_mutex_);
  if (failure_) std::rethrow_exception(failure_);
  return sampler_.source().needs_restart();
}

}  // namespace pciemon
