#pragma once

#include "load/roofline/roofline.h"

namespace pciemon::views {

struct LoadReport {
  std::string kernel;
  std::string instruction_set;
  std::vector<load::Row> rows;
  std::optional<load::Ceilings> ceilings;
  std::optional<load::JobTimes> job;
  std::string device;  ///< Where the kernel ran, if not on the CPU.
  std::optional<double> link_bytes_per_second;
  /// By FLOPs a byte: the size from which a job repays its transfer, if it ever does.
  std::map<int, std::optional<double>> break_even_bytes;
  bool interrupted = false;
};

std::string to_text(const LoadReport& report);
std::string to_json(const LoadReport& report);

/// The names and rates of the rows in what to_json wrote. Throws Error.
std::vector<load::Row> rows_from_json(const std::string& text);

}  // namespace pciemon::views
