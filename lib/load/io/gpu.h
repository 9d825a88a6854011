#pragma once

#include "load/roofline/model.h"

namespace pciemon::load {

enum class Transfers { kUpload, kDownload, kBoth };

struct GpuOptions {
  std::string device;  ///< The device's number or PCI address. If empty, the first GPU.
  /// Only these, at the largest size and from pinned memory. Holding a rate implies both.
  std::optional<Transfers> only{};
};

struct GpuResults {
  std::string device;
  bool is_gpu = true;
  std::vector<Row> rows;           ///< A transfer's detail "bytes" is the total that it moved.
  std::optional<Offload> offload;  ///< Absent unless every row was measured.
};

/// Measures transfers of several sizes from pinned and pageable memory, then copies and arithmetic on the device.
/// `run.size` is the bytes of the largest transfer.
GpuResults run_gpu(const Run& run, const GpuOptions& options);

}  // namespace pciemon::load
