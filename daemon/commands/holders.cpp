#include <thread>

#include "commands/commands.h"
#include "commands/shared_flags.h"
#include "host/error.h"
#include "runtime/logging.h"
#include "runtime/report_file.h"

namespace pciemon::commands {
namespace {

struct HoldersOptions {
  SourceOptions source;
  bool for_the_daemon = false;
};

void run_holders(const HoldersOptions& options) {
  configure_logging("off", "text");
  Environment environment = options.source.environment();
  environment.recorded_probe.emplace();  // the mapping plays no part here
  environment.state_folder.clear();
  environment.holders.looks_at_processes = true;
  const std::string folder = options.for_the_daemon ? std::exchange(environment.holders.folder, "") : "";
  if (options.for_the_daemon && folder.empty()) throw Error("name a folder with --path.holders");
  topology::Surveyor surveyor = environment.surveyor();
  const auto look = [&] { return topology::list_of_holders(*surveyor.survey({})); };
  if (!options.for_the_daemon) return ReportFile("").write(look());
  for (;; std::this_thread::sleep_for(topology::kTimeBetweenLooks))
    replace_file(folder + "/" + topology::kFileOfProcesses, look(), "", Keeping::kUntilTheNextWrite);
}

}  // namespace

void add_holders(CLI::App& app) {
  const auto options = std::make_shared<HoldersOptions>();
  auto* command = app.add_subcommand("holders", "List the jobs, pods, guests, services and mounts that hold each card");
  add_source_flags(*command, options->source);
  command->add_flag("--for-the-daemon", options->for_the_daemon,
                    "Look once a minute, and leave the list for the daemon");
  command->footer("Only root sees all processes. pciemon-holders.service runs this for the daemon.");
  command->callback([options] { run_holders(*options); });
}

}  // namespace pciemon::commands
