#pragma once

#include <optional>
#include <vector>

#include "commands/source.h"

namespace pciemon::commands {

/// EX_TEMPFAIL: counting needs events that only a new process can open.
inline constexpr int kExitForRestart = 75;

/// A flag that is given overrides the configuration file.
struct ServeOptions {
  SourceOptions source;
  std::vector<std::string> listen_addresses;
  std::string web_config_file;
  bool systemd_socket = false;
  std::string textfile;
  std::string log_level;
  std::string log_format;
  bool check_config = false;
};

/// Runs the daemon until it is told to stop, and returns its exit status. Throws Error.
int serve(const ServeOptions& options, const Environment& environment);

}  // namespace pciemon::commands
