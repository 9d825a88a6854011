#pragma once

#include "devices/gpu_counts.h"
#include "devices/poller.h"

namespace pciemon::devices {

/// All that the devices of a host count themselves, in sysfs or through NVML. Any thread may read it.
struct OwnCounts {
  Poller poller;
  std::unique_ptr<GpuCounts> gpus;

  /// Has every device read, and waits for those that answer at once.
  void read_now() {
    constexpr Duration kPatienceWithGpus = std::chrono::milliseconds(250);
    gpus->wait(kPatienceWithGpus);  // for an earlier question, whose answer would be old
    gpus->ask();
    poller.poll();
    poller.wait_for_round();
    gpus->wait(kPatienceWithGpus);
  }

  /// In the order of their addresses.
  [[nodiscard]] std::vector<DeviceTraffic> latest() const {
    std::vector<DeviceTraffic> all;
    std::ranges::merge(poller.traffic(), gpus->traffic(), std::back_inserter(all), {}, &DeviceTraffic::address,
                       &DeviceTraffic::address);
    return all;
  }
};

}  // namespace pciemon::devices
