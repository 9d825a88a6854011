#include "views/doctor_report.h"

#include <fmt/format.h>

#include "host/json.h"

namespace pciemon::views {

std::string doctor_text(const analysis::Diagnosis& diagnosis, bool simulated) {
  using analysis::Finding;
  constexpr std::array<std::string_view, 4> kVerdicts{"ok", "skipped", "WARNING", "FAILED"};
  std::string text = simulated ? "All data is simulated.\n" : "";
  for (const Finding& finding : diagnosis.findings) {
    text += fmt::format("{:8} {:12} {}\n", kVerdicts.at(finding.verdict), finding.check, finding.text);
    if (!finding.remedy.empty()) text += fmt::format("{:21} -> {}\n", "", finding.remedy);
  }
  text += diagnosis.count(Finding::kFailure) > 0 ? "\nPCIe traffic cannot be counted."
          : diagnosis.has_counted                ? "\nPCIe traffic can be counted."
                                                 : "\nNothing in this capture prevents counting.";
  const auto warnings = diagnosis.count(Finding::kWarning);
  if (warnings > 0)
    text += warnings == 1 ? " There is 1 warning above." : fmt::format(" There are {} warnings above.", warnings);
  return text + "\n";
}

std::string doctor_json(const analysis::Diagnosis& diagnosis, bool simulated) {
  using analysis::Finding;
  constexpr std::array<std::string_view, 4> kVerdicts{"ok", "skipped", "warning", "failed"};
  Json findings = Json::array();
  for (const Finding& finding : diagnosis.findings) {
    findings.push_back({{"result", kVerdicts.at(finding.verdict)},
                        {"check", finding.check},
                        {"text", finding.text},
                        {"remedy", finding.remedy}});
  }
  return dump({{"simulated", simulated},
               {"failures", diagnosis.count(Finding::kFailure)},
               {"warnings", diagnosis.count(Finding::kWarning)},
               {"findings", findings}},
              2);
}

}  // namespace pciemon::views
