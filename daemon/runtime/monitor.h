#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "config/config.h"
#include "devices/poller.h"
#include "mapping/mapping_check.h"
#include "runtime/cpu_budget.h"
#include "runtime/environment.h"
#include "sampling/sampler.h"
#include "topology/surveyor.h"

namespace pciemon {

/// The work of a survey and of a reading grows with this.
std::int64_t count_devices(const Machine& machine);

/// Keeps a machine counted. Sampling has a thread to itself, so that neither a survey of sysfs nor a scrape delays a
/// turn. The const functions but last_survey(), and snapshot_within() and those for a run, may be called from
/// several threads.
class Monitor {
 public:
  static constexpr Duration kWatchPeriod = std::chrono::seconds(1);

  /// Does all that needs privilege, and starts no thread.
  Monitor(Environment environment, config::Config config);
  Monitor(const Monitor&) = delete;
  Monitor& operator=(const Monitor&) = delete;
  ~Monitor();

  void start();
  /// Waits up to some seconds for NVML. Otherwise the GPUs get their counts whenever it answers.
  void find_counted_gpus();
  /// Peer traffic takes a moment to be noticed after start(). This waits for that where GPUs make it likely.
  void wait_for_peer_traffic() const;
  /// To be called every kWatchPeriod. Surveys the machine if it has changed, or if a survey is due. Has the devices'
  /// own counters read, and checks the mapping against them.
  void watch();
  /// Applies names, mapping and intervals. No counter is reset.
  void reconfigure(config::Config config);

  /// A snapshot of this very moment, from which the next interval starts.
  std::shared_ptr<const Snapshot> flush();

  /// Its own work for runs is charged to this, and what can be left out is done only while the budget affords it.
  [[nodiscard]] CpuBudget& budget_for_runs() { return budget_for_runs_; }

  /// The totals of this very moment, for another process's run. The intervals go on undisturbed. What it takes on the
  /// calling thread is for the caller to charge.
  [[nodiscard]] std::shared_ptr<const Snapshot> look_for_a_run();
  /// Returns once a run can start that no check interrupts, if it is short.
  void prepare_for_a_run();

  /// For the next few seconds, samples the devices' own counts as often as the channels, so that a run has their peaks.
  void keep_sampling_devices();

  /// For the next few seconds, counts DDIO and the IOMMU, and reads the links' state up to every second.
  void keep_counting_details();

  [[nodiscard]] std::shared_ptr<const Snapshot> snapshot() const;
  /// A snapshot whose totals are no older than `age`, unless the sampling loop fails to answer in time.
  [[nodiscard]] std::shared_ptr<const Snapshot> snapshot_within(Duration age);
  [[nodiscard]] const std::shared_ptr<const Machine>& last_survey() const { return survey_; }
  [[nodiscard]] std::string describe_plan();
  /// Names the sampling loop if it has not published on time, or the main loop if it has stopped calling watch().
  [[nodiscard]] std::optional<std::string_view> stalled_part() const;
  /// Rethrows what ended the sampling loop, if anything has.
  [[nodiscard]] bool needs_restart();
  [[nodiscard]] bool simulated() const { return environment_.simulated; }
  [[nodiscard]] const std::string& host_name() const { return host_name_; }

 private:
  [[nodiscard]] bool reads_devices() const;
  void read_devices_now();
  void follow_gpus();
  [[nodiscard]] std::vector<DeviceTraffic> device_traffic() const;
  void survey();
  void survey_if_needed();
  void survey_for_a_run();
  void sample_devices_for_a_run();
  [[nodiscard]] TimePoint when_a_request_lapses();
  void check_mapping();
  [[nodiscard]] bool are_details_still_wanted();
  void sample_until_stopped();
  void share_snapshot();

  Environment environment_;
  config::Config config_;
  std::string host_name_;
  topology::Surveyor surveyor_;
  std::shared_ptr<const Machine> survey_;
  devices::Poller devices_;
  std::unique_ptr<devices::GpuCounts> gpus_;
  mapping::MappingCheck mapping_check_;
  TimePoint next_mapping_check_;
  TimePoint surveyed_at_;
  TimePoint next_survey_;
  Duration cost_of_a_survey_{};
  bool surveys_failing_ = false;
  CpuBudget budget_for_runs_{1};
  std::atomic<Duration> interval_;
  std::atomic<TimePoint> watched_at_;

  std::mutex sampler_mutex_;
  std::condition_variable wake_;
  sampling::Sampler sampler_;
  std::optional<TimePoint> details_until_;
  TimePoint devices_sampled_until_;
  bool stopping_ = false;
  std::exception_ptr failure_;

  mutable std::mutex snapshot_mutex_;
  std::condition_variable snapshot_changed_;
  std::shared_ptr<const Snapshot> snapshot_;
  std::atomic<bool> refresh_wanted_ = false;

  std::thread thread_;
};

}  // namespace pciemon
