#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "devices/own_counts.h"
#include "sampling/sampler.h"

namespace pciemon {

/// Runs the sampler on a thread of its own, so that neither a survey of sysfs nor a scrape delays a turn, and hands its
/// snapshots to any other thread.
class SamplingThread {
 public:
  SamplingThread(std::unique_ptr<sampling::Source> source, const sampling::Settings& settings, devices::OwnCounts& own);
  ~SamplingThread();

  /// The first call opens the counters, and must come before start().
  void adopt(std::shared_ptr<const Machine> machine, const sampling::Settings& settings, bool reads_devices);
  void start();

  [[nodiscard]] std::shared_ptr<const Snapshot> snapshot() const;
  /// A snapshot whose totals are no older than `age`, unless the thread fails to answer in time.
  [[nodiscard]] std::shared_ptr<const Snapshot> snapshot_within(Duration age);
  /// A snapshot of this very moment, from which the next interval starts.
  std::shared_ptr<const Snapshot> flush();
  /// The totals of this very moment, for another process's run. The intervals go on undisturbed.
  [[nodiscard]] std::shared_ptr<const Snapshot> look_for_a_run();

  /// Returns once a run can start that no check interrupts, if it is short.
  void prepare_for_a_run();
  /// For the next few seconds, samples the devices' own counts as often as the channels, so that a run has their peaks.
  void keep_sampling_devices();
  /// For the next few seconds, counts DDIO and the IOMMU.
  void keep_counting_details();
  [[nodiscard]] bool counts_details() const { return details_until_.load() != TimePoint{}; }

  [[nodiscard]] std::string describe_plan();
  /// Rethrows what ended the thread, if anything has.
  [[nodiscard]] bool needs_restart();

 private:
  void sample_until_stopped();
  void share_snapshot();

  devices::OwnCounts& own_;

  std::mutex sampler_mutex_;
  std::condition_variable wake_;
  sampling::Sampler sampler_;
  std::atomic<TimePoint> details_until_;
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
