#include "views/doctor_report.h"

#include <fmt/core.h>

namespace pciemon::views {

std::string doctor_text(const std::vector<Finding>& findings, bool simulated) {
  constexpr std::array<std::string_view, 4> kVerdicts{"ok", "skipped", "WARNING", "FAILED"};
  std::string text = simulated ? "All data is simulated.\n" : "";
  for (const Finding& finding : findings) {
    text += fmt::format("{:8} {:12} {}\n", kVerdicts.at(finding.verdict), finding.check, finding.text);
    if (!finding.remedy.empty()) text += fmt::format("{:21} -> {}\n", "", finding.remedy);
  }
  const bool failed = std::ranges::count(findings, Finding::kFailure, &Finding::verdict) > 0;
  return text + (failed ? "\nPCIe traffic cannot be counted.\n"
                        : "\nNothing that was checked keeps traffic from being counted.\n");
}

}  // namespace pciemon::views
