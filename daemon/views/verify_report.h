#pragma once

#include "verify/claims.h"

namespace pciemon::views {

/// The answer, and then the claims that are not proved, or with `all_rows` a table of all.
std::string verify_text(const Machine& machine, const verify::Findings& findings, bool all_rows);
std::string verify_json(const verify::Findings& findings);

}  // namespace pciemon::views
