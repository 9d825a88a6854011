#pragma once

#include <string>
#include <string_view>

#include "run/step.h"

/// What the writer and the reader of a recording share. docs/architecture.md gives the format.
namespace pciemon::record {

inline constexpr int kRecordingFormat = 3;
inline constexpr std::string_view kRecordingName = "pciemon recording";

/// A step's values are in millions a second.
inline constexpr double kRecordedUnit = 1e6;

/// A column is named after its series, as in "traffic/0000:17:00.0/to_device" or "host/socket0/dram_read".
std::string column_name(const run::SeriesKey& series);
/// Absent for a name that this pciemon does not know.
std::optional<run::SeriesKey> series_named(std::string_view column);

/// The line ["CHECKSUM",ENTRY], with its newline. The checksum lets a reader tell a garbled digit from a true one.
std::string checked_line(std::string_view entry);

/// The entry of such a line, given without its newline. Empty if the checksum does not fit.
std::string_view entry_of(std::string_view line);

}  // namespace pciemon::record
