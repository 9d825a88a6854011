#pragma once

#include "load/report.h"

namespace pciemon::load {

enum class RdmaOperation { kWrite, kRead };

struct RdmaOptions {
  std::string device;                 ///< Such as "mlx5_0". If empty, the first with an active port.
  std::optional<RdmaOperation> only;  ///< If absent, both.
};

/// RDMA writes and reads between two queue pairs of one card. `run.size` is the bytes of a message.
/// The detail "bytes" is the total that a row moved, once in each direction of the link.
Report run_rdma(const Run& run, const RdmaOptions& options);

}  // namespace pciemon::load
