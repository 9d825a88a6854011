#pragma once

#include <istream>

#include "analysis/run.h"

namespace pciemon::record {

/// Gives what can be read of a recording that is cut short, garbled or too large, and says so in the run's remarks.
/// All text comes out printable. Throws Error for a file that is no recording, or a newer one.
analysis::Run read_recording(std::istream& file, const std::string& file_name);

analysis::Run load_recording(const std::string& path);

}  // namespace pciemon::record
