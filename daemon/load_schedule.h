#pragma once

#include <sys/types.h>

#include <mutex>

#include "config/config.h"
#include "host/descriptor.h"
#include "metrics/metric.h"

namespace pciemon {

/// Runs the configured kernels one after another, each as a `pciemon load` child at idle priority. A process of its
/// own can neither delay the sampler nor get the daemon killed for memory. Only status() is for other threads.
class LoadSchedule {
 public:
  explicit LoadSchedule(config::LoadSettings settings) { reconfigure(std::move(settings)); }
  LoadSchedule(const LoadSchedule&) = delete;
  LoadSchedule& operator=(const LoadSchedule&) = delete;
  ~LoadSchedule() { kill_child(); }

  /// Settings that differ end the current run, and start over.
  void reconfigure(config::LoadSettings settings);
  /// To be called about once a second.
  void tend();

  [[nodiscard]] metrics::LoadStatus status() const;

 private:
  void start(const config::ScheduledKernel& kernel);
  void collect(int exit_status);
  void fail(const std::string& why);
  void kill_child();

  config::LoadSettings settings_;
  std::size_t next_kernel_ = 0;
  TimePoint round_due_;
  std::optional<pid_t> child_;
  Descriptor output_;
  Descriptor errors_;

  mutable std::mutex mutex_;
  metrics::LoadStatus status_;
};

}  // namespace pciemon
