#pragma once

#include <string>

#include "analysis/acceptance.h"

/// The file of `pciemon check --save`. docs/architecture.md gives the format.
namespace pciemon::record {

inline constexpr int kBaselineFormat = 3;

std::string baseline_text(const analysis::TriedNode& node);

/// Throws Error.
analysis::TriedNode load_baseline(const std::string& path);

}  // namespace pciemon::record
