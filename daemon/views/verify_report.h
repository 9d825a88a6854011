#pragma once

#include "verify/claims.h"

namespace pciemon::views {

std::string verify_text(const verify::Findings& findings);
std::string verify_json(const verify::Findings& findings);

}  // namespace pciemon::views
