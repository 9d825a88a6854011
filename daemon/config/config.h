#pragma once

#include <string>
#include <vector>

#include "http/listener.h"
#include "sampling/settings.h"
#include "topology/settings.h"

namespace pciemon::config {

inline const std::vector<std::string> kLogLevels{"debug", "info", "warn", "error"};
inline const std::vector<std::string> kLogFormats{"auto", "text", "logfmt", "json", "journal"};

struct Config {
  std::vector<http::ListenAddress> listen_addresses{{"", 10100}};
  std::string log_level = "info";
  std::string log_format = "auto";
  /// Between surveys of links and devices. A device or CPU that comes or goes is noticed within a second anyway.
  Duration survey_interval = std::chrono::seconds(5);
  topology::Settings topology;
  sampling::Settings sampling;

  bool operator==(const Config&) const = default;
};

/// Throws Error with the file, the line and the accepted form.
Config parse_config(std::string_view text, const std::string& file_name);

Config load_config(const std::string& path);

}  // namespace pciemon::config
