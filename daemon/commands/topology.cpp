#include "commands/commands.h"
#include "commands/shared_flags.h"
#include "runtime/logging.h"
#include "runtime/report_file.h"
#include "views/topology_report.h"

namespace pciemon::commands {
namespace {

struct TopologyOptions {
  SourceOptions source;
  bool json = false;
};

void run_topology(const TopologyOptions& options) {
  configure_logging("off", "text");  // the report lists the problems itself
  Environment environment = options.source.environment();
  environment.holders.looks_at_processes = ::geteuid() == 0;
  const auto machine = environment.surveyor().survey(options.source.load_config().topology);
  ReportFile("").write((options.json ? views::topology_json : views::topology_text)(*machine, environment.simulated));
}

}  // namespace

void add_topology(CLI::App& app) {
  const auto options = std::make_shared<TopologyOptions>();
  auto* command = app.add_subcommand("topology", "Show the tree of sockets, stacks, ports, links and devices");
  add_source_flags(*command, options->source);
  command->add_flag("--json", options->json, "Print JSON instead of the tree");
  command->footer(
      "As root, it also measures which counter sees each port, and finds who holds each card. Example:\n"
      "    sudo pciemon topology");
  command->callback([options] { run_topology(*options); });
}

}  // namespace pciemon::commands
