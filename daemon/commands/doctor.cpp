#include <fmt/core.h>

#include <algorithm>

#include "commands/describe.h"
#include "diagnosis.h"
#include "logging.h"
#include "monitor.h"
#include "report_file.h"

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

  constexpr std::array<std::string_view, 4> kVerdicts{"ok", "skipped", "WARNING", "FAILED"};
  std::string text = environment.simulated ? "All data is simulated.\n" : "";
  for (const Finding& finding : findings) {
    text += fmt::format("{:8} {:12} {}\n", kVerdicts.at(finding.verdict), finding.check, finding.text);
    if (!finding.remedy.empty()) text += fmt::format("{:21} -> {}\n", "", finding.remedy);
  }
  const bool failed = std::ranges::count(findings, Finding::kFailure, &Finding::verdict) > 0;
  ReportFile("").write(text + (failed ? "\nPCIe traffic cannot be counted.\n"
                                      : "\nNothing that was checked keeps traffic from being counted.\n"));
  return failed ? 1 : 0;
}

}  // namespace pciemon::commands
