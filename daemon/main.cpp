#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "commands/serve.h"
#include "host/version.h"

namespace pciemon::commands {
namespace {

constexpr int kExitFailure = 1;
constexpr int kExitUsage = 2;

void add_source_flags(CLI::App& command, SourceOptions& options) {
  command.add_option("--config", options.config_file, "YAML configuration; flags override it")->type_name("FILE");
  auto* sysfs = command.add_option("--path.sysfs", options.sysfs_root, "Where sysfs is mounted");
  sysfs->type_name("DIR")->capture_default_str();
  command.add_option("--path.procfs", options.procfs_root, "Where procfs is mounted")
      ->type_name("DIR")
      ->capture_default_str();
  command.add_flag("--demo", options.demo, "Read a simulated server instead of this machine")->excludes(sysfs);
}

void add_serve(CLI::App& app, int& status) {
  const auto options = std::make_shared<ServeOptions>();
  auto* command = app.add_subcommand("serve", "Count PCIe traffic and export it to Prometheus");
  add_source_flags(*command, options->source);
  command->add_option("--web.listen-address", options->listen_addresses, "Where to listen; repeatable [:10100]")
      ->type_name("[HOST]:PORT");
  command
      ->add_option("--web.config.file", options->web_config_file, "TLS and passwords, in the exporter-toolkit format")
      ->type_name("FILE");
  command->add_flag("--web.systemd-socket", options->systemd_socket, "Fail unless systemd passes the sockets in");
  command
      ->add_option("--textfile", options->textfile,
                   "Write the metrics for node_exporter, and open no port unless asked")
      ->type_name("FILE.prom");
  command->add_option("--log.level", options->log_level, "The least level that is logged [info]")
      ->check(CLI::IsMember(config::kLogLevels));
  command->add_option("--log.format", options->log_format, "auto is journal under systemd, and text elsewhere [auto]")
      ->check(CLI::IsMember(config::kLogFormats));
  command->add_flag("--check-config", options->check_config, "Check the configuration and exit");
  command->callback([options, &status] { status = serve(*options, options->source.environment()); });
}

int run(int argc, char** argv) {
  CLI::App app("pciemon: PCIe bandwidth per port on Intel Xeon servers", "pciemon");
  app.set_version_flag("--version", fmt::format("pciemon {}", version()));
  app.require_subcommand(0, 1);
  int status = 0;
  add_serve(app, status);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kExitUsage;
  }
  if (!app.get_subcommands().empty()) return status;
  fmt::print(stderr, "{}", app.help());
  return kExitUsage;
}

}  // namespace
}  // namespace pciemon::commands

int main(int argc, char** argv) {
  try {
    return pciemon::commands::run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "pciemon: %s\n", error.what());
    return pciemon::commands::kExitFailure;
  }
}
