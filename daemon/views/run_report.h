#pragma once

#include <string>
#include <vector>

#include "analysis/causes.h"
#include "host/json.h"

namespace pciemon::views {

struct RunReport {
  std::string file_name;
  const analysis::Run* run = nullptr;
  std::vector<analysis::RecordedPort> ports;
  analysis::Explanation explanation;
};

/// Of one run, or of two with what changed from the first to the second.
std::string findings_text(const std::vector<RunReport>& reports);
std::string findings_json(const std::vector<RunReport>& reports);

/// The value that findings_json() prints, and that the page builds on.
Json findings_of(const std::vector<RunReport>& reports);

}  // namespace pciemon::views
