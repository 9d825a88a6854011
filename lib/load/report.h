#pragma once

#include "load/roofline/model.h"

namespace pciemon::load {

/// The size above which a job of this arithmetic intensity is faster on the GPU than on the host.
struct BreakEven {
  int flops_per_byte = 0;
  std::optional<double> bytes;  ///< Absent if the host is faster at every size.
};

/// Everything that one run of a kernel found.
struct Report {
  std::string kernel;
  std::string instruction_set;
  std::vector<Row> rows;
  std::optional<Ceilings> ceilings;
  std::optional<JobTimes> job;
  std::string device;  ///< The disk or GPU that was loaded. Empty for the CPU.
  std::optional<double> link_bytes_per_second;
  std::vector<BreakEven> break_even;
  bool verified = true;  ///< Whether the kernel can check all of its output. Reads of a user's file cannot be checked.
  bool interrupted = false;
  bool disturbed = false;          ///< Other work has lowered its rates.
  std::vector<std::string> notes;  ///< Sentences on what makes the rates less than they seem.
  std::string host;
  std::string cpu;
  std::string time;  ///< Of the start, in UTC.
};

std::string report_as_text(const Report& report);
std::string report_as_json(const Report& report);
/// The roofline of a report that has ceilings. Both axes are logarithmic, so rows without bytes or FLOPs are left out.
std::string report_as_svg(const Report& report);

/// Reads the names and rates of the rows back from the text of report_as_json. Throws Error.
std::vector<Row> rows_from_json(const std::string& text);

}  // namespace pciemon::load
