#pragma once

#include <mutex>

#include "config/config.h"
#include "host/descriptor.h"
#include "host/subprocess.h"
#include "metrics/collectors.h"

namespace pciemon::serve {

/// Runs the configured kernels one after another, each as a `pciemon load` child at idle priority. A process of its
/// own can neither delay the sampler nor get the daemon killed for memory. Only status() is for other threads.
class LoadSchedule {
 public:
  explicit LoadSchedule(config::LoadSettings settings) { reconfigure(std::move(settings)); }

  /// Settings that differ end the current run, and start over.
  void reconfigure(config::LoadSettings settings);
  /// Collects a run that has ended, and starts the next when it is due. To be called about once a second.
  void advance();

  [[nodiscard]] metrics::LoadStatus status() const;

 private:
  void start(const config::ScheduledKernel& kernel);
  void collect(const ExitStatus& status);

  config::LoadSettings settings_;
  std::size_t next_kernel_ = 0;
  TimePoint round_due_;
  std::optional<Subprocess> child_;
  Descriptor output_;
  Descriptor errors_;

  mutable std::mutex mutex_;
  metrics::LoadStatus status_;
};

}  // namespace pciemon::serve
