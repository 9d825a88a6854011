#pragma once

#include "analysis/acceptance.h"

namespace pciemon::views {

std::string check_text(const analysis::TriedNode& node, const std::vector<analysis::CheckRow>& rows, bool simulated);
std::string check_json(const analysis::TriedNode& node, const std::vector<analysis::CheckRow>& rows, bool simulated);

/// In place of that, if the node could not be judged.
std::string check_trouble_json(std::string_view trouble);

}  // namespace pciemon::views
