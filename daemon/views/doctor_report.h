#pragma once

#include "analysis/diagnosis.h"

namespace pciemon::views {

std::string doctor_text(const analysis::Diagnosis& diagnosis, bool simulated);
std::string doctor_json(const analysis::Diagnosis& diagnosis, bool simulated);

}  // namespace pciemon::views
