#pragma once

#include "environment.h"

/// A machine's description in one file, for a bug report and then a test. docs/tools.md gives the format.
namespace pciemon {

inline constexpr int kCaptureFormat = 2;  ///< Format 1 lacks the probe's result.

/// All that discovery and `doctor` read. None of that is a serial number or a host name, and the hardware address in an
/// interface's name, as in "enx0c42a1b2c3d4", is blanked.
std::string take_capture(const Environment& environment);

/// The machine of a capture, whose counters cannot be opened. Throws Error.
Environment parse_capture(std::string_view text, const std::string& file_name);
Environment load_capture(const std::string& path);

}  // namespace pciemon
