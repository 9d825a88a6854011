#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include <clocale>

#include "commands/describe.h"
#include "commands/identify.h"
#include "commands/load.h"
#include "commands/serve.h"
#include "commands/stat.h"
#include "commands/top.h"
#include "host/version.h"

namespace pciemon::commands {
namespace {

constexpr int kExitFailure = 1;
constexpr int kExitUsage = 2;

using Words = std::vector<std::string>;

// CLI11 would take a word such as '[0-9]' for a list and rewrite it, so it never sees the user's command.
Words split_off_command(int& argc, char** argv) {
  const Words words(argv, argv + argc);
  const auto mark = std::ranges::find(words, "--");
  if (mark == words.end() || (words.at(1) != "stat" && words.at(1) != "identify")) return {};
  argc = static_cast<int>(mark - words.begin());
  return {mark + 1, words.end()};
}

void describe_command(CLI::App& app, const char* description) {
  app.add_option_function<Words>(
      "command",
      [](const Words& words) {
        throw CLI::ValidationError(fmt::format("put -- before the command '{}'", words.front()));
      },
      description);
  app.positionals_at_end();
}

void add_source_flags(CLI::App& command, SourceOptions& options) {
  command.add_option("--config", options.config_file, "YAML configuration; flags override it")->type_name("FILE");
  auto* sysfs = command.add_option("--path.sysfs", options.sysfs_root, "Where sysfs is mounted");
  sysfs->type_name("DIR")->capture_default_str();
  command.add_option("--path.procfs", options.procfs_root, "Where procfs is mounted")
      ->type_name("DIR")
      ->capture_default_str();
  auto* demo =
      command.add_flag("--demo", options.demo, "Read a simulated server instead of this machine")->excludes(sysfs);
  command.add_option("--capture", options.capture_file, "Read the machine in a file of 'pciemon capture'")
      ->type_name("FILE")
      ->excludes(sysfs, demo);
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
      ->type_name("FILE.prom")
      ->check([](const std::string& path) {
        return config::is_textfile_name(path) ? "" : fmt::format("expected {}", config::kTextfileForm);
      });
  command->add_option("--log.level", options->log_level, "The least level that is logged [info]")
      ->check(CLI::IsMember(config::kLogLevels));
  command->add_option("--log.format", options->log_format, "auto is journal under systemd, and text elsewhere [auto]")
      ->check(CLI::IsMember(config::kLogFormats));
  command->add_flag("--check-config", options->check_config, "Check the configuration and exit");
  command->callback([options, &status] { status = serve(*options, options->source.environment()); });
}

void add_filter_flags(CLI::App& command, views::Filter& filter) {
  command.add_option("--device", filter.names, "Only the port with this name, address or device; repeatable")
      ->type_name("NAME")
      ->allow_extra_args(false);
  command.add_option("--socket", filter.socket, "Only this socket's ports");
}

void add_top(CLI::App& app, int& status) {
  const auto options = std::make_shared<TopOptions>();
  auto* command = app.add_subcommand("top", "A live table of the ports");
  add_source_flags(*command, options->source);
  add_filter_flags(*command, options->choices.filter);
  command->add_option("--sort", options->choices.sort, "The first order")->check(CLI::IsMember(views::kSortKeys));
  auto* daemon = command->add_option("--daemon", options->daemon, "Read this daemon [this host's, if one runs]");
  daemon->type_name("HOST:PORT")->excludes("--demo", "--capture");
  command->add_flag("--local", options->local, "Count without the daemon, which takes privilege")->excludes(daemon);
  command->callback([options, &status] { status = top(*options); });
}

void add_stat(CLI::App& app, const Words& user_command, int& status) {
  const auto options = std::make_shared<StatOptions>();
  options->command = user_command;
  auto* command = app.add_subcommand("stat", "Rows at an interval, or the totals of a command: stat -- fio job.fio");
  add_source_flags(*command, options->source);
  add_filter_flags(*command, options->filter);
  command->add_option("--interval", options->interval, "Between rows [1s; with a command, no rows]");
  command->add_option("--count", options->count, "End after this many intervals")
      ->check(CLI::PositiveNumber)
      ->each([options](const std::string& /*count*/) {
        if (!options->command.empty()) throw CLI::ValidationError("a command decides when the run ends");
      });
  auto* csv = command->add_flag_callback(
      "--csv", [options] { options->format = views::Format::kCsv; }, "Print CSV");
  command
      ->add_flag_callback(
          "--json", [options] { options->format = views::Format::kJson; }, "Print JSON lines")
      ->excludes(csv);
  command->add_option("--output", options->output_file, "Write here, apart from the command's output")
      ->type_name("FILE");
  describe_command(*command, "After --, what to run and count");
  command->callback([options, &status] { status = run_stat(*options); });
}

void add_descriptions(CLI::App& app, int& status) {
  const auto options = std::make_shared<DescribeOptions>();
  const auto add = [&](const char* name, const char* description, int (*action)(const DescribeOptions&)) {
    auto* command = app.add_subcommand(name, description);
    add_source_flags(*command, options->source);
    return command->callback([options, action, &status] { status = action(*options); });
  };
  add("topology", "What is where: sockets, stacks, ports, links and devices", show_topology)
      ->add_flag("--json", options->json, "Print JSON");
  add("doctor", "Why traffic cannot be counted, and what to do about it", doctor);
  add("capture", "This machine's description in one file, for a bug report", capture)
      ->add_option("--output,file", options->output_file, "Write here [standard output]")
      ->type_name("FILE");
}

void add_identify(CLI::App& app, const Words& user_command, int& status) {
  const auto options = std::make_shared<IdentifyOptions>();
  options->command = user_command;
  auto* command = app.add_subcommand("identify", "Run a workload, and tell which stack and part counted it");
  add_source_flags(*command, options->source);
  command->add_option("--device", options->device, "Check this device's mapping; without a command, also drive it")
      ->type_name("NAME");
  command->add_option("--baseline", options->baseline, "How long to watch first")->capture_default_str();
  command->add_option("--duration", options->duration, "How long to drive the device")->capture_default_str();
  command->add_flag("--json", options->json, "Print JSON");
  describe_command(*command, "After --, the workload");
  command->callback([options, &status] { status = identify(*options); });
}

int run(int argc, char** argv) {
  CLI::App app("pciemon: PCIe bandwidth per port on Intel Xeon servers", "pciemon");
  app.set_version_flag("--version", fmt::format("pciemon {}", version()));
  app.require_subcommand(0, 1);
  int status = 0;
  const Words user_command = split_off_command(argc, argv);
  add_serve(app, status);
  add_top(app, status);
  add_stat(app, user_command, status);
  add_descriptions(app, status);
  add_identify(app, user_command, status);
  add_load(app, status);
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
  std::setlocale(LC_CTYPE, "");  // for the width of names in a terminal; numbers stay as in C
  try {
    return pciemon::commands::run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "pciemon: %s\n", error.what());
    return pciemon::commands::kExitFailure;
  }
}
