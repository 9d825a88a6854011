#pragma once

#include "load/roofline.h"

namespace pciemon::views {

struct LoadReport {
  std::string kernel;
  std::string instruction_set;
  std::vector<load::Row> rows;
  std::optional<load::Ceilings> ceilings;
  std::optional<load::JobTimes> job;
  bool interrupted = false;
};

std::string to_text(const LoadReport& report);
std::string to_json(const LoadReport& report);

/// The names and rates of the rows in what to_json wrote. Throws Error.
std::vector<load::Row> rows_from_json(const std::string& text);

}  // namespace pciemon::views
