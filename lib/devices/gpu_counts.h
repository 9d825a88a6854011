#pragma once

#include <memory>
#include <set>

#include "devices/nvml_child.h"
#include "model/machine.h"

namespace pciemon::devices {

/// The seam to the GPUs' own counts. Only the main thread calls follow(), and any thread the rest.
class GpuCounts {
 public:
  virtual ~GpuCounts() = default;

  /// To be called every second. Without GPUs, it lets go of NVML. Returns those that have ever answered.
  virtual std::set<pci::Address> follow(const GpuRates& gpus) = 0;
  /// Asks for new counts, and does not wait for them.
  virtual void ask() = 0;
  /// Returns once they are there, or `patience` after they were asked for.
  virtual void wait(Duration patience) = 0;
  /// The latest readings, in the order of their addresses. A GPU that has not answered lately has none.
  virtual std::vector<DeviceTraffic> traffic() = 0;
};

GpuRates nvidia_gpus_of(const Machine& machine);

/// The hidden command of this program that calls serve_gpu_counts(), with arguments of the form ADDRESS=RATE.
inline constexpr const char* kNvmlCommand = "nvml-reader";

/// From NVML in a child process, which is started again a minute after it has died or hung.
std::unique_ptr<GpuCounts> counts_from_nvml(const Clock& clock);

}  // namespace pciemon::devices
