#include "commands/commands.h"
#include "commands/shared_flags.h"
#include "config/web_config.h"
#include "host/error.h"
#include "http/client.h"
#include "serve/service.h"
#include "serve/textfile.h"

namespace pciemon::commands {
namespace {

// A flag that is given overrides the configuration file.
struct ServeOptions {
  SourceOptions source;
  std::vector<std::string> listen_addresses;
  std::string web_config_file;
  bool systemd_socket = false;
  std::string textfile;
  std::optional<std::string> local_socket;
  std::string log_level;
  std::string log_format;
  bool without_cpu_counters = false;
  bool check_config = false;
  bool check_health = false;
  std::string textfile_link;
};

serve::Setup read_setup(const ServeOptions& options) {
  config::Config config = options.source.load_config();
  if (!options.listen_addresses.empty()) config.listen_addresses.emplace();
  for (const auto& text : options.listen_addresses)
    config.listen_addresses->push_back(http::parse_listen_address(text).value());
  if (!options.web_config_file.empty()) config.web_config_file = options.web_config_file;
  if (!options.textfile.empty()) config.textfile = options.textfile;
  if (options.local_socket) config.local_socket = options.local_socket;
  if (!config.local_socket && !options.source.is_this_machine()) config.local_socket = "";
  config.topology.counts_in_the_cpu = !options.without_cpu_counters;
  if (!options.log_level.empty()) config.log_level = options.log_level;
  if (!options.log_format.empty()) config.log_format = options.log_format;
  auto security = config.web_config_file.empty() ? http::Security{} : config::load_web_config(config.web_config_file);
  return {std::move(config), std::move(security)};
}

int run_serve(const ServeOptions& options) {
  if (options.textfile_link == "make") serve::make_textfile_link(options.source.load_config().textfile);
  if (options.textfile_link == "remove") serve::remove_textfile_link();
  if (!options.textfile_link.empty()) return 0;
  if (options.check_health) {
    const auto socket = options.local_socket ? options.local_socket : options.source.load_config().local_socket;
    fmt::print("{}", http::get_local(socket.value_or(config::kUsualLocalSocket), "/healthz"));
    return 0;
  }
  if (!options.check_config)
    return serve::run_service([&] { return read_setup(options); }, options.source.environment(),
                              options.systemd_socket);
  read_setup(options);
  const std::string file = options.source.chosen_config_file();
  fmt::print("{}: ok\n", file.empty() ? "the default configuration" : file);
  return 0;
}

}  // namespace

void add_serve(CLI::App& app, int& status) {
  const auto options = std::make_shared<ServeOptions>();
  auto* command = app.add_subcommand("serve", "Run the daemon, which counts PCIe traffic and exports it to Prometheus");
  add_source_flags(*command, options->source);
  command
      ->add_option("--web.listen-address", options->listen_addresses,
                   "Listen on this address; can be repeated (default: :10100)")
      ->type_name("[HOST]:PORT")
      ->check(is_of_form(http::parse_listen_address, std::string(http::kListenAddressForm)));
  command
      ->add_option("--web.config.file", options->web_config_file,
                   "Read TLS and password settings from this file, in Prometheus's web configuration format")
      ->type_name("FILE");
  command
      ->add_option_function<std::string>(
          "--web.local-socket", [options](const std::string& path) { options->local_socket = path; },
          "Answer top, stat and record on this socket, or on none if it is '' (default: /run/pciemon/socket)")
      ->type_name("FILE");
  command->add_flag("--web.systemd-socket", options->systemd_socket,
                    "Use the sockets that systemd passes in, and fail if it passes none");
  command
      ->add_option("--textfile", options->textfile,
                   "Write the metrics to this file for node_exporter, and listen only if an address is given")
      ->type_name("FILE.prom")
      ->check(is_of_form(config::is_textfile_name, std::string(config::kTextfileForm)));
  command->add_option("--log.level", options->log_level, "Log messages of this level and above (default: info)")
      ->type_name("LEVEL")
      ->transform(CLI::IsMember(config::kLogLevels, CLI::ignore_case));
  command
      ->add_option("--log.format", options->log_format,
                   "The format of the log (default: auto, which is journal under systemd and text elsewhere)")
      ->type_name("FORMAT")
      ->transform(CLI::IsMember(config::kLogFormats, CLI::ignore_case));
  command
      ->add_flag("--no-cpu-counters", options->without_cpu_counters,
                 "Export only links, faults and the devices' own counts, which needs no privilege")
      ->envname("PCIEMON_NO_CPU_COUNTERS");
  command->add_flag("--check-config", options->check_config, "Check the configuration, and exit without serving");
  command->add_flag("--check-health", options->check_health,
                    "Ask the running daemon for /healthz on its local socket, and exit");
  command
      ->add_option(
          "--textfile-link", options->textfile_link,
          "For the systemd unit: make or remove the link through which the sandboxed daemon's textfile is read")
      ->type_name("ACTION")
      ->check(CLI::IsMember({"make", "remove"}));
  command->footer(
      "The metrics are at /metrics, and a status page is at /. Example:\n"
      "    sudo pciemon serve --config /etc/pciemon/pciemon.yaml --web.listen-address 127.0.0.1:10100");
  command->callback([options, &status] { status = run_serve(*options); });
}

}  // namespace pciemon::commands
