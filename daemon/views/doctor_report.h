#pragma once

#include "diagnosis.h"

namespace pciemon::views {

std::string doctor_text(const std::vector<Finding>& findings, bool simulated);

}  // namespace pciemon::views
