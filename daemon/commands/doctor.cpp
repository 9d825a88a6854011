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

// Long enough to see every port of a shared stack, and any rival.
constexpr Duration kTrialCount = std::chrono::milliseconds(700);

int run_doctor(const SourceOptions& source) {
  configure_logging("off", "text");  // the findings repeat all that would be logged
  const Environment environment = source.environment();
  Monitor monitor(environment, source.load_config());
  if (monitor.snapshot()->counters_up() || !monitor.snapshot()->traffic.empty()) {
    monitor.start();
    std::this_thread::sleep_for(kTrialCount);
  }
  const analysis::HostFacts host{read_kernel_release(*environment.procfs), read_process_names(*environment.procfs),
                                 source.capture_file.empty()};
  const analysis::Diagnosis diagnosis = analysis::diagnose(*monitor.flush(), host);
  ReportFile("").write(views::doctor_text(diagnosis, environment.simulated));
  return diagnosis.count(analysis::Finding::kFailure) > 0 ? 1 : 0;
}

}  // namespace

void add_doctor(CLI::App& app, int& status) {
  const auto source = std::make_shared<SourceOptions>();
  auto* command = app.add_subcommand("doctor", "Check that traffic can be counted and that the links are healthy");
  add_source_flags(*command, *source);
  command->footer(
      "It gives a remedy for each problem, and exits with 1 if traffic cannot be counted. Example:\n"
      "    sudo pciemon doctor");
  command->callback([source, &status] { status = run_doctor(*source); });
}

}  // namespace pciemon::commands
