#pragma once

#include "load/roofline/roofline.h"

namespace pciemon::load {

struct GpuOptions {
  std::string device;           ///< Its number or PCI address.
  bool only_transfers = false;  ///< Only the largest pinned upload and download. Holding a rate implies it.
};

/// What it takes to hand a job to a device.
struct Offload {
  Ceilings ceilings;  ///< In single precision.
  double link_bytes_per_second = 0;
  double latency_seconds = 0;  ///< Of one transfer or launch.
};

struct GpuResults {
  std::string device;
  std::vector<Row> rows;           ///< Transfers have the detail "bytes", which is all that they moved.
  std::optional<Offload> offload;  ///< Unless the run was cut short.
};

/// Transfers by size, pinned and pageable, and copies and arithmetic on the device. `run.size` is the largest transfer.
GpuResults run_gpu(const Run& run, const GpuOptions& options);

/// The bytes from which a job is faster on the device, counting their way there and back. Absent if it never is.
std::optional<double> break_even_bytes(const Ceilings& host, const Offload& device, double flops_per_byte);

}  // namespace pciemon::load
