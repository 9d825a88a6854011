#pragma once

#include <istream>

#include "run/timeline.h"

namespace pciemon::record {

/// Gives what can be read of a recording that is cut short, garbled or too large, and says so in the run's remarks.
/// All text comes out printable. Throws Error for a file that is no recording, or a newer one.
run::Timeline read_recording(std::istream& file, const std::string& file_name);

run::Timeline load_recording(const std::string& path);

}  // namespace pciemon::record
