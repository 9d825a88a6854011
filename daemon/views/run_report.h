#pragma once

#include <string>
#include <vector>

#include "host/json.h"
#include "run/causes.h"

namespace pciemon::views {

struct RunReport {
  /// The timeline must outlive it.
  RunReport(std::string name, const run::Timeline& recorded, const analysis::Filter& filter = {});

  std::string file_name;
  const run::Timeline* timeline;
  run::Totals totals;  ///< With the busiest ports first.
  run::Explanation explanation;
};

/// Of one run, or of two with what changed from the first to the second.
std::string findings_text(const std::vector<RunReport>& reports);

/// The same as the JSON that `report` prints, and that the page builds on.
Json findings_of(const std::vector<RunReport>& reports);

}  // namespace pciemon::views
