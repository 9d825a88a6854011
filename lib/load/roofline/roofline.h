#pragma once

#include <optional>
#include <string>
#include <vector>

#include "load/run.h"

/// The roofline model of Williams, Waterman and Patterson: a job is limited by memory or by compute, according to the
/// FLOPs that it does for each byte.
namespace pciemon::load {

struct Ceilings {
  double bytes_per_second = 0;
  double flops_per_second = 0;

  /// The FLOPs a byte from which compute is the limit.
  [[nodiscard]] double ridge() const { return flops_per_second / bytes_per_second; }
  /// McCalpin's machine balance: FLOPs for each 8-byte word.
  [[nodiscard]] double balance() const { return 8 * ridge(); }
};

constexpr double theoretical_peak(std::size_t cores, double flops_per_cycle, double hertz) {
  return static_cast<double>(cores) * flops_per_cycle * hertz;
}

struct Job {
  Work work;
  double transfer_bytes = 0;  ///< To cross a PCIe link.
  double link_bytes_per_second = 0;
};

struct JobTimes {
  double memory_seconds = 0;
  double compute_seconds = 0;
  double transfer_seconds = 0;

  /// "memory", "compute" or "transfer".
  [[nodiscard]] std::string_view limit() const;
};

JobTimes time_job(const Job& job, const Ceilings& ceilings);

struct Roofline {
  Ceilings ceilings;
  std::vector<Row> rows;
};

/// Measures the ceilings that are not given, and unless both are, the sweep of intensity and the other kernels too.
Roofline run_roofline(const Run& run, std::optional<double> bytes_per_second, std::optional<double> flops_per_second);

/// Both axes are logarithmic. Rows without bytes or without FLOPs have no place on them.
std::string draw_roofline(const Roofline& roofline);

}  // namespace pciemon::load
