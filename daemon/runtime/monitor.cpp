#include "runtime/monitor.h"

#include <algorithm>
#include <utility>

#include "host/error.h"
#include "host/log.h"
#include "host/system.h"

namespace pciemon {

Monitor::Monitor(Environment environment, config::Config config)
    : environment_(std::move(environment)),
      config_(std::move(config)),
      host_name_(read_host_name(*environment_.procfs)),
      surveyor_(environment_.surveyor()),
      interval_(config_.sampling.interval),
      own_counts_{{environment_.sysfs, real_clock()}, environment_.gpu_counts()},
      sampling_(environment_.source(config_.sampling), config_.sampling, own_counts_) {
  // A thread that hung now would keep the privilege. The cables can wait, but a GPU's name must not change later.
  surveyor_.read_slow_files_from({nullptr, environment_.procfs});
  survey();
}

void Monitor::start() {
  surveyor_.read_slow_files_from(environment_.slow_files());
  follow_gpus();
  survey();
  watched_at_ = real_clock().now();
  own_counts_.poller.poll();
  sampling_.start();
}

// A capture lists the devices, and holds none of their counts.
bool Monitor::reads_devices() const { return config_.device_counters && !environment_.recorded_probe; }

// Returns whether other GPUs have a count than before.
bool Monitor::follow_gpus() {
  devices::GpuRates gpus = devices::nvidia_gpus_of(*survey_);
  for (const pci::Address refuted : survey_->proofs.wrong_own_counts) gpus.erase(refuted);
  if (!reads_devices() || !(config_.nvml || environment_.simulated)) gpus.clear();
  try {
    const bool has_changed = surveyor_.note_counted_gpus(own_counts_.gpus->follow(gpus));
    own_counts_.gpus->ask();
    return has_changed;
  } catch (const Error& error) {
    log::warning(error.what());
    return false;
  }
}

void Monitor::find_counted_gpus() {
  const bool are_counted_at_once = follow_gpus();
  own_counts_.gpus->wait(std::chrono::seconds(5));
  if (!follow_gpus() && !are_counted_at_once) return;
  survey();
  sampling_.flush();
}

void Monitor::wait_for_peer_traffic() const {
  constexpr Duration kTimeToNoticeIt = std::chrono::seconds(3);
  const auto has_a_gpu_behind_a_switch = [](const Port& port) {
    return port.stack && port.has_switch() && port.device_class() == pci::DeviceClass::kGpu;
  };
  if (!simulated() && std::ranges::any_of(survey_->ports, has_a_gpu_behind_a_switch))
    std::this_thread::sleep_for(kTimeToNoticeIt);
}

// A survey that fails says nothing about the machine, so counting goes on with the last description.
void Monitor::survey() {
  try {
    survey_ = surveyor_.survey(config_.topology);
  } catch (const Error& error) {
    if (!survey_) throw;
    if (!std::exchange(surveys_failing_, true))
      log::warning(std::string(error.what()) +
                   "; counting goes on, and changes of devices are noticed once this has passed");
    return;
  }
  surveys_failing_ = false;
  surveyed_at_ = real_clock().now();
  own_counts_.poller.follow(reads_devices() ? std::span<const Port>(survey_->ports) : std::span<const Port>());
  sampling_.adopt(survey_, config_.sampling, reads_devices());
}

bool Monitor::is_a_survey_due() const {
  // A device takes about 200 us, so this keeps the surveys of a large host at 1 % of a core.
  constexpr Duration kLeastIntervalPerDevice = std::chrono::milliseconds(20);
  Duration least_interval{};
  for (const Port& port : survey_->ports) least_interval += std::ssize(port.devices) * kLeastIntervalPerDevice;
  // A recording needs the links' state as often as it can be had.
  const Duration interval = sampling_.counts_details() ? Duration::zero() : config_.survey_interval;
  return surveys_failing_ || real_clock().now() >= surveyed_at_ + std::max(interval, least_interval) ||
         surveyor_.inventory_changed();
}

// Returns whether it has learnt something. The devices are being read, and the hardware counters are read right after
// them, so that both speak of the same time.
bool Monitor::check_mapping() {
  const auto can_be_checked = [&](const Port& port) {
    const auto has_counters = [](const pci::Device& device) { return !device.class_devices.empty(); };
    return port.kind == PortKind::kRootPort &&
           (port.trust != Trust::kConfirmed || (reads_devices() && std::ranges::any_of(port.devices, has_counters)));
  };
  if (real_clock().now() < next_mapping_check_ || survey_->stacks.empty() ||
      std::ranges::none_of(survey_->ports, can_be_checked)) {
    return false;
  }
  next_mapping_check_ = real_clock().now() + mapping::MappingCheck::kWindow - kWatchPeriod / 2;
  own_counts_.poller.wait_for_round();
  const auto now = sampling_.snapshot_within(Duration::zero());
  TrafficFindings findings = mapping_check_.add(now);
  if (findings == now->machine->traffic_findings) return false;
  surveyor_.learn(std::move(findings));
  return true;
}

void Monitor::watch() {
  const bool have_gpus_changed = follow_gpus();
  const bool has_learnt = own_counts_.poller.poll_if_due(devices::Pace::kUsual) && check_mapping();
  if (have_gpus_changed || has_learnt || is_a_survey_due()) survey();
  watched_at_ = real_clock().now();
}

void Monitor::reconfigure(config::Config config) {
  config_ = std::move(config);
  interval_ = config_.sampling.interval;
  survey();
}

std::optional<std::string_view> Monitor::stalled_part() const {
  constexpr Duration kGrace = std::chrono::seconds(5);
  const TimePoint now = real_clock().now();
  if (now - snapshot()->taken > 2 * interval_.load() + kGrace) return "sampling loop";
  if (now - watched_at_.load() > 2 * kWatchPeriod + kGrace) return "main loop";
  return std::nullopt;
}

}  // namespace pciemon
