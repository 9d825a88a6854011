#pragma once

#include "config/config.h"
#include "mapping/mapping_check.h"
#include "runtime/environment.h"
#include "runtime/sampling_thread.h"

namespace pciemon {

/// Keeps the description of a machine up to date, and has it counted. It belongs to the main thread, but any thread
/// may call sampling() and what follows it here.
class Monitor {
 public:
  static constexpr Duration kWatchPeriod = std::chrono::seconds(1);

  /// Does all that needs privilege, and starts no thread.
  Monitor(Environment environment, config::Config config);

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
  [[nodiscard]] const std::shared_ptr<const Machine>& last_survey() const { return survey_; }

  [[nodiscard]] SamplingThread& sampling() { return sampling_; }
  [[nodiscard]] std::shared_ptr<const Snapshot> snapshot() const { return sampling_.snapshot(); }
  /// Names the sampling loop if it has not published on time, or the main loop if it has stopped calling watch().
  [[nodiscard]] std::optional<std::string_view> stalled_part() const;
  [[nodiscard]] bool simulated() const { return environment_.simulated; }
  [[nodiscard]] const std::string& host_name() const { return host_name_; }

 private:
  [[nodiscard]] bool reads_devices() const;
  bool follow_gpus();
  [[nodiscard]] bool check_mapping();
  [[nodiscard]] bool is_a_survey_due() const;
  void survey();

  Environment environment_;
  config::Config config_;
  std::string host_name_;
  topology::Surveyor surveyor_;
  std::shared_ptr<const Machine> survey_;
  TimePoint surveyed_at_;
  bool surveys_failing_ = false;
  mapping::MappingCheck mapping_check_;
  TimePoint next_mapping_check_;
  std::atomic<Duration> interval_;
  std::atomic<TimePoint> watched_at_;
  devices::OwnCounts own_counts_;
  SamplingThread sampling_;
};

}  // namespace pciemon
