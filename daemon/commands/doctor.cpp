#include "analysis/diagnosis.h"
#include "commands/commands.h"
#include "commands/shared_flags.h"
#include "host/system.h"
#include "runtime/logging.h"
#include "runtime/monitor.h"
#include "runtime/report_file.h"
#include "views/doctor_report.h"

namespace pciemon::commands {
namespace {

// Long enough for the first checks of a shared stack, and to see any rival.
constexpr Duration kTrialCount = std::chrono::milliseconds(1800);

struct DoctorOptions {
  SourceOptions source;
  bool show_plan = false;
  bool json = false;
  bool strict = false;
};

int run_doctor(const DoctorOptions& options) {
  const SourceOptions& source = options.source;
  configure_logging("off", "text");  // the findings repeat all that would be logged
  const Environment environment = source.environment();
  const config::Config config = source.load_config();
  Monitor monitor(environment, config);
  if (monitor.snapshot()->counters_up() || !monitor.snapshot()->channels.empty()) {
    monitor.start();
    monitor.wait_for_peer_traffic();
    std::this_thread::sleep_for(kTrialCount);
  }
  const analysis::HostFacts host{read_kernel_release(*environment.procfs), read_process_names(*environment.procfs),
                                 source.capture_file.empty(), config.nvml || environment.simulated,
                                 status_of_daemon(source.socket_of_running_daemon(config))};
  const analysis::Diagnosis diagnosis = analysis::diagnose(*monitor.sampling().flush(), host);
  if (options.show_plan) ReportFile("").write(monitor.sampling().describe_plan() + "\n");
  ReportFile("").write((options.json ? views::doctor_json : views::doctor_text)(diagnosis, environment.simulated));
  const bool has_warning = diagnosis.count(analysis::Finding::kWarning) > 0;
  return diagnosis.count(analysis::Finding::kFailure) > 0 || (options.strict && has_warning) ? 1 : 0;
}

}  // namespace

void add_doctor(CLI::App& app, int& status) {
  const auto options = std::make_shared<DoctorOptions>();
  auto* command = app.add_subcommand("doctor", "Check that traffic can be counted and that the links are healthy");
  add_source_flags(*command, options->source);
  auto* plan = command->add_flag("--plan", options->show_plan, "Also print which events each counter unit counts");
  command->add_flag("--json", options->json, "Print JSON instead of text")->excludes(plan);
  command->add_flag("--strict", options->strict, "Exit with 1 for a warning too, such as a narrowed link");
  command->footer(
      "It gives a remedy for each problem, and exits with 1 if traffic cannot be counted. Example:\n"
      "    sudo pciemon doctor");
  command->callback([options, &status] { status = run_doctor(*options); });
}

}  // namespace pciemon::commands
