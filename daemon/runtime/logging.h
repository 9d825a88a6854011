#pragma once

#include <string>

namespace pciemon {

/// Sends the log to standard error. The level is "off" or among config::kLogLevels, and the format among
/// config::kLogFormats. After the first call, other threads may be logging.
void configure_logging(const std::string& level, const std::string& format);

}  // namespace pciemon
