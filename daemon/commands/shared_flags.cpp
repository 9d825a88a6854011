#include "commands/shared_flags.h"

#include <filesystem>

#include "http/client.h"
#include "http/local_socket.h"
#include "runtime/report_file.h"
#include "views/status_json.h"

namespace pciemon::commands {

std::string SourceOptions::chosen_config_file() const {
  std::error_code unknown;
  const bool has_usual_file = is_this_machine() && std::filesystem::exists(config::kUsualFile, unknown);
  return config_file.empty() && has_usual_file ? config::kUsualFile : config_file;
}

config::Config SourceOptions::load_config() const {
  return chosen_config_file().empty() ? config::Config{} : config::load_config(chosen_config_file());
}

std::string SourceOptions::socket_of_running_daemon(const config::Config& config) const {
  const bool is_usual = config_file.empty() || config_file == config::kUsualFile;
  const std::string path = config.local_socket.value_or(is_usual ? config::kUsualLocalSocket : "");
  return is_this_machine() && !path.empty() && http::somebody_listens_on(path) ? path : "";
}

Environment SourceOptions::environment() const {
  if (!capture_file.empty()) return captured_environment(record::load_capture(capture_file));
  if (demo == "xeon") return simulated_environment(sim::make_demo_server(real_clock()));
  if (demo == "epyc") return simulated_environment(sim::make_epyc_demo_server(real_clock()));
  // What is remembered of this machine says nothing about another one, so for that there is no default.
  Environment real =
      real_environment(sysfs_root, procfs_root, state_folder.value_or(is_this_machine() ? "/var/lib/pciemon" : ""));
  real.holders = {procfs_root, holder_folder.value_or(is_this_machine() ? topology::kUsualHolderFolder : "")};
  return real;
}

std::optional<analysis::Status> status_of_daemon(const std::string& socket) {
  try {
    return socket.empty() ? std::nullopt
                          : std::optional(views::status_from_json(http::get_local(socket, "/api/status")));
  } catch (const Error&) {
    return std::nullopt;
  }
}

void add_source_flags(CLI::App& command, SourceOptions& options) {
  command
      .add_option("--config", options.config_file,
                  "Read this YAML configuration file, which flags override (default: /etc/pciemon/pciemon.yaml)")
      ->type_name("FILE");
  auto* sysfs = command.add_option("--path.sysfs", options.sysfs_root, "The folder where sysfs is mounted");
  sysfs->type_name("DIR")->capture_default_str();
  command.add_option("--path.procfs", options.procfs_root, "The folder where procfs is mounted")
      ->type_name("DIR")
      ->capture_default_str();
  command
      .add_option("--path.state", options.state_folder,
                  "The folder where the daemon remembers the devices and the measured mapping (default: "
                  "/var/lib/pciemon, and none with --path.sysfs)")
      ->type_name("DIR");
  command
      .add_option("--path.holders", options.holder_folder,
                  "The folder of files that name the cards' holders (default: /run/pciemon-holders)")
      ->type_name("DIR");
  auto* demo = command.add_flag("--demo{xeon}")
                   ->description("Read a simulated Xeon instead of this machine, or with --demo=epyc an EPYC");
  demo->excludes(sysfs)->each([&options](const std::string& word) {
    if (word != "xeon" && word != "epyc") throw CLI::ValidationError("it takes xeon or epyc");
    options.demo = word;
  });
  command
      .add_option("--capture", options.capture_file, "Read the machine that 'pciemon capture' described in this file")
      ->type_name("FILE")
      ->excludes(sysfs, demo);
}

void add_daemon_flags(CLI::App& command, DaemonPlace& place) {
  const auto take = [&place](const std::string& text) {
    std::error_code unknown;
    if (!std::filesystem::exists(text, unknown)) place.address = http::parse_listen_address(text);
    if (!place.address) place.socket = text;
  };
  auto* daemon = command.add_option_function<std::string>(
      "--daemon", take, "Read from the daemon with this local socket or address (default: this host's, if it runs)");
  daemon->type_name("FILE|HOST:PORT")->excludes("--demo", "--capture");
  command.add_flag("--local", place.local, "Count without the daemon, which needs root")->excludes(daemon);
}

void add_row_flags(CLI::App& command, views::DeviceRows& rows) {
  auto* all = command.add_flag_callback(
      "--all", [&rows] { rows = views::DeviceRows::kAll; }, "Show idle devices too");
  command
      .add_flag_callback(
          "--ports", [&rows] { rows = views::DeviceRows::kNone; }, "Show the ports without their devices")
      ->excludes(all);
}

std::string follow_device_link(const std::string& word) {
  std::error_code absent;
  const std::string device = word.starts_with("/dev/") ? std::filesystem::canonical(word, absent).string() : "";
  return device.empty() ? word : device;
}

void add_filter_flags(CLI::App& command, analysis::Filter& filter) {
  command
      .add_option(
          "--device", filter.names,
          "Show only the ports with this device or class, such as nvme0, /dev/sda, 17:00.0 or gpu; can be repeated")
      ->transform(follow_device_link)
      ->type_name("NAME")
      ->allow_extra_args(false);
  command.add_option("--socket", filter.socket, "Show only the ports of this CPU socket, counted from 0")
      ->transform(in_decimal)
      ->type_name("NUMBER");
}

std::optional<int> refusal_of(const Words& command) {
  constexpr int kNotRunnable = 126;
  constexpr int kNotFound = 127;
  if (command.empty()) return std::nullopt;
  const char* folders = std::getenv("PATH");
  const std::string search = command.front().find('/') != std::string::npos ? ""
                             : folders != nullptr                           ? folders
                                                                            : "/bin:/usr/bin";
  int status = kNotFound;
  for (const std::string_view folder : split(search, ':')) {
    const auto file = std::filesystem::path(folder) / command.front();
    std::error_code unknown;
    if (std::filesystem::is_regular_file(file, unknown) && ::access(file.c_str(), X_OK) == 0) return std::nullopt;
    if (std::filesystem::exists(file, unknown)) status = kNotRunnable;
  }
  tell_user(fmt::format("cannot run {}: {}", command.front(),
                        status == kNotFound ? "no such command" : "it is not an executable program"));
  return status;
}

void describe_user_command(CLI::App& command, const char* help) {
  const auto refuse = [](const Words& words) {
    throw CLI::ValidationError(fmt::format("put -- before the command '{}'", words.front()));
  };
  command.add_option_function<Words>("command", refuse, help)->type_name("WORD");
  command.positionals_at_end();
}

}  // namespace pciemon::commands
