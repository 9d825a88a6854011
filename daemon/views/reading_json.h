#pragma once

#include <string>

#include "analysis/reading.h"

/// What the daemon sends to `stat` and `record` on its local socket. It is no public interface: both ends must be of
/// one version.
namespace pciemon::views {

/// It is followed by the time of the client's last reading, in nanoseconds.
inline constexpr std::string_view kReadingPath = "/run/reading/";
/// Says that a run starts now.
inline constexpr std::string_view kStartPath = "/run/start";
/// Asks for DDIO and the IOMMU to be counted for the next few seconds.
inline constexpr std::string_view kDetailsPath = "/run/details";

std::string reading_to_json(const analysis::Reading& reading);

/// Throws Error.
analysis::Reading reading_from_json(const std::string& text);

}  // namespace pciemon::views
