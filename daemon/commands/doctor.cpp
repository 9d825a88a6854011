#include <fmt/core.h>

#include <algorithm>

#include "commands/describe.h"
#include "diagnosis.h"
#include "logging.h"
#include "monitor.h"
#include "report_file.h"
#include "views/doctor_report.h"

namespace pciemon::commands {

int doctor(const DescribeOptions& options) {
  configure_logging("off", "text");  // the findings say it all
  const Environment environment = options.source.environment();
  Monitor monitor(environment, options.source.load_config());
  if (!monitor.snapshot()->traffic.empty()) {
    monitor.start();
    std::this_thread::sleep_for(std::chrono::milliseconds(700));
  }
  const auto findings = diagnose(*monitor.flush(), *environment.procfs, options.source.capture_file.empty());

  ReportFile("").write(views::doctor_text(findings, environment.simulated));
  return std::ranges::count(findings, Finding::kFailure, &Finding::verdict) > 0 ? 1 : 0;
}

}  // namespace pciemon::commands
