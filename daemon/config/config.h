#pragma once

#include <string>
#include <vector>

#include "config/load_settings.h"
#include "http/listener.h"
#include "sampling/settings.h"
#include "topology/settings.h"

namespace pciemon::config {

inline const std::vector<std::string> kLogLevels{"debug", "info", "warn", "warning", "error"};
inline const std::vector<std::string> kLogFormats{"auto", "text", "logfmt", "json", "journal"};

inline constexpr std::string_view kTextfileForm =
    "a file's name that ends in .prom, since node_exporter reads no other";
inline bool is_textfile_name(std::string_view path) { return path.ends_with(".prom"); }

inline const std::string kUsualFile = "/etc/pciemon/pciemon.yaml";
inline const std::string kUsualLocalSocket = "/run/pciemon/socket";

struct Config {
  std::optional<std::vector<http::ListenAddress>> listen_addresses;
  std::string web_config_file;
  std::string textfile;
  std::optional<std::string> local_socket;  ///< Empty for none. Absent for kUsualLocalSocket, where that can be had.
  std::string log_level = "info";
  std::string log_format = "auto";
  /// Between surveys of links and devices. A device or CPU that comes or goes is noticed within a second anyway.
  Duration survey_interval = std::chrono::seconds(5);
  bool device_counters = true;  ///< Whether the devices' own byte counters are read.
  bool nvml = false;            ///< Whether the GPUs' are read too. Commands that count by themselves set it.
  topology::Settings topology;
  sampling::Settings sampling;
  LoadSettings load;

  /// Those that were asked for. Otherwise port 10100 of every address, unless the metrics go to a textfile instead.
  [[nodiscard]] std::vector<http::ListenAddress> addresses_to_open() const;
  bool operator==(const Config&) const = default;
};

/// Throws Error with the file, the line and the accepted form.
Config parse_config(std::string_view text, const std::string& file_name);

Config load_config(const std::string& path);

/// Puts the settings that take new events or sockets back to their `running` values, and returns the keys of those
/// that had changed.
std::vector<std::string> keep_what_needs_a_restart(const Config& running, Config& wanted);

}  // namespace pciemon::config
