#pragma once

#include <functional>
#include <memory>

#include "estimate/error_bursts.h"
#include "estimate/link_figures.h"
#include "sampling/source.h"

namespace pciemon::sampling {

/// Drives a source of counters, and publishes snapshots. It has no thread of its own, and never sleeps: the caller
/// waits for the time that step() returns.
class Sampler {
 public:
  Sampler(std::unique_ptr<Source> source, const Clock& clock, Settings settings)
      : clock_(clock), settings_(std::move(settings)), source_(std::move(source)) {}
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;

  /// Follows a new description of the machine. The first call also publishes.
  void adopt(std::shared_ptr<const Machine> machine);

  /// Has each snapshot carry the devices' own figures. `latest` must not block, and is empty for none.
  void take_device_traffic_from(std::function<std::vector<DeviceTraffic>()> latest) {
    device_traffic_ = std::move(latest);
  }

  /// Takes over the intervals of `settings`. What is counted cannot change without new events.
  void retime(const Settings& settings);

  /// Does all that is due, and returns when more will be.
  TimePoint step();

  /// Publishes what has been counted up to now, and starts the next interval from here.
  void flush();

  /// Publishes the totals up to now, with the rates of the last whole interval.
  void refresh();

  /// Takes a sample of the devices' latest own counts. That happens once a second anyway.
  void sample_devices();

  [[nodiscard]] const std::shared_ptr<const Snapshot>& snapshot() const { return snapshot_; }
  [[nodiscard]] Source& source() { return *source_; }

 private:
  void sample(TimePoint now, SampleKind kind);
  void publish(TimePoint now, bool close_interval);
  void withhold_false_mmio_reads(Snapshot& snapshot);

  const Clock& clock_;
  Settings settings_;
  std::function<std::vector<DeviceTraffic>()> device_traffic_;
  std::shared_ptr<const Machine> machine_;
  ChannelAccounts accounts_;
  bool mmio_reads_repeat_dma_reads_ = false;
  estimate::LinkFigures links_;
  estimate::ErrorBursts error_bursts_;
  std::unique_ptr<Source> source_;
  std::shared_ptr<const Snapshot> snapshot_;
  LoopStatistics statistics_;
  TimePoint next_sample_;
  TimePoint next_sample_of_devices_;
  TimePoint next_snapshot_;
};

}  // namespace pciemon::sampling
