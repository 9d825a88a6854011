#pragma once

#include <optional>
#include <string_view>

#include "load/run.h"

/// The roofline model of Williams, Waterman and Patterson: a job is limited by memory or by compute, according to its
/// arithmetic intensity, which is the FLOPs that it does for each byte.
namespace pciemon::load {

struct Ceilings {
  double bytes_per_second = 0;
  double flops_per_second = 0;

  /// The arithmetic intensity above which compute is the limit.
  [[nodiscard]] double ridge() const { return flops_per_second / bytes_per_second; }
  /// McCalpin's machine balance: FLOPs for each 8-byte word.
  [[nodiscard]] double balance() const { return 8 * ridge(); }
};

/// Passes of different length differ by this much on a quiet host.
inline constexpr double kMostOfACeiling = 1.1;

struct SettledCeiling {
  double rate = 0;
  std::string taken_from;  ///< The row that still exceeds the measured ceiling, if one does.
};

/// While some row exceeds the ceiling in `rows[own_row]`, measures that again a few times, and keeps its best row.
SettledCeiling settle_ceiling(std::vector<Row>& rows, std::size_t own_row, double Row::*rate,
                              const std::function<Row()>& measure);

struct Job {
  Work work;
  double transfer_bytes = 0;  ///< The bytes that must cross a PCIe link.
  double link_bytes_per_second = 0;
};

struct JobTimes {
  double memory_seconds = 0;
  double compute_seconds = 0;
  double transfer_seconds = 0;

  /// Names the longest of the three: "memory", "compute" or "transfer".
  [[nodiscard]] std::string_view limit() const;
};

JobTimes time_job(const Job& job, const Ceilings& ceilings);

/// The speed of a device, and the cost of handing a job to it.
struct Offload {
  Ceilings ceilings;  ///< In single precision.
  double link_bytes_per_second = 0;
  double latency_seconds = 0;  ///< The fixed cost of one transfer or launch.
};

/// The size above which a job is faster on the device, upload and download included. Absent if it never is.
std::optional<double> break_even_bytes(const Ceilings& host, const Offload& device, double flops_per_byte);

}  // namespace pciemon::load
