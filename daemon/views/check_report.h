#pragma once

#include "analysis/acceptance.h"

namespace pciemon::views {

/// The answer first, and then the rows that are not ok, or all of them.
std::string check_text(const analysis::TriedNode& node, const std::vector<analysis::CheckRow>& rows, bool simulated,
                       bool shows_all);
std::string check_json(const analysis::TriedNode& node, const std::vector<analysis::CheckRow>& rows, bool simulated);

/// In place of that, if the node could not be judged.
std::string check_trouble_json(std::string_view trouble);

}  // namespace pciemon::views
