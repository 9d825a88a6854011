#pragma once

#include <string>

#include "analysis/status.h"
#include "commands/commands.h"
#include "config/config.h"
#include "host/flags.h"
#include "http/listener.h"
#include "runtime/environment.h"
#include "views/columns.h"

/// Flags that several commands have.
namespace pciemon::commands {

/// Which machine a command reads, and with which configuration.
struct SourceOptions {
  std::string config_file;
  std::string sysfs_root = "/sys";
  std::string procfs_root = "/proc";
  std::optional<std::string> state_folder;
  std::optional<std::string> holder_folder;
  std::string capture_file;
  std::string demo;  ///< "xeon", "epyc", or empty for none.

  [[nodiscard]] bool is_this_machine() const { return demo.empty() && capture_file.empty() && sysfs_root == "/sys"; }
  /// Without --config, it is the service's file if this machine has one. Empty for none.
  [[nodiscard]] std::string chosen_config_file() const;
  [[nodiscard]] config::Config load_config() const;

  /// Empty unless a daemon answers that watches this machine with this configuration.
  [[nodiscard]] std::string socket_of_running_daemon(const config::Config& config) const;

  [[nodiscard]] Environment environment() const;
};

/// Where a daemon is: at its local socket, or at a network address.
struct DaemonPlace {
  std::string socket;
  std::optional<http::ListenAddress> address;
  bool local = false;  ///< No daemon is to be asked.

  [[nodiscard]] bool is_given() const { return address || !socket.empty(); }
};

/// Absent unless a daemon at this socket answers, which may be empty.
std::optional<analysis::Status> status_of_daemon(const std::string& socket);

/// --daemon, and --local for none.
void add_daemon_flags(CLI::App& command, DaemonPlace& place);

/// --all and --ports.
void add_row_flags(CLI::App& command, views::DeviceRows& rows);

void add_source_flags(CLI::App& command, SourceOptions& options);

/// Turns a link such as /dev/disk/by-id/... into the path of its device. Any other word stays as it is.
std::string follow_device_link(const std::string& word);

void add_filter_flags(CLI::App& command, analysis::Filter& filter);

/// Says so if the user's command cannot be started, and returns the status that a shell would give. So no file is
/// touched for a mistyped command.
std::optional<int> refusal_of(const Words& command);
/// Documents the user's command, and refuses one that lacks the `--` before it.
void describe_user_command(CLI::App& command, const char* help);

}  // namespace pciemon::commands
