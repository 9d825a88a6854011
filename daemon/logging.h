#pragma once

#include <string>

namespace pciemon {

/// Sends the log to standard error. The level and the format are among config::kLogLevels and config::kLogFormats.
/// After the first call, other threads may be logging.
void configure_logging(const std::string& level, const std::string& format);

}  // namespace pciemon
