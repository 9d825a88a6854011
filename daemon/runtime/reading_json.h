#pragma once

#include <string>

#include "run/reading.h"

/// What the daemon sends to `stat` and `record` on its local socket. It is no public interface: both ends must be of
/// one build. While runs have used up their share of its time, it answers a start or a reading with status 429.
namespace pciemon {

/// It is followed by a time in nanoseconds, and the reading is later than that.
inline constexpr std::string_view kReadingPath = "/run/reading/";
/// The same for the first and the last reading of a run.
inline constexpr std::string_view kUrgentReadingPath = "/run/urgent-reading/";
/// Says that a run is about to start. The answer comes once the counters are ready for it.
inline constexpr std::string_view kStartPath = "/run/start";
/// Asks for the devices' own counts to be sampled several times a second, for the next few seconds.
inline constexpr std::string_view kPeaksPath = "/run/peaks";
/// Asks for DDIO and the IOMMU to be counted for the next few seconds.
inline constexpr std::string_view kDetailsPath = "/run/details";

std::string reading_to_json(const run::Reading& reading);

/// Throws Error.
run::Reading reading_from_json(const std::string& text);

}  // namespace pciemon
