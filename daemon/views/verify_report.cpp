#include "views/verify_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "host/json.h"
#include "views/columns.h"

namespace pciemon::views {
namespace {

using verify::Claim;
using verify::Verdict;

template <typename State, std::size_t Count>
std::string_view name_in(const std::array<std::string_view, Count>& names, State state) {
  return names.at(static_cast<std::size_t>(state));
}

std::string result_text(const Claim& claim) {
  const std::string_view word = claim.verdict == Verdict::kProved        ? "proved"
                                : claim.verdict == Verdict::kNotTestable ? "not testable"
                                : claim.is_mended                        ? "refuted and mended"
                                                                         : "REFUTED";
  return fmt::format("{}{}{}", word, claim.reason.empty() ? "" : ": ", claim.reason);
}

}  // namespace

std::string verify_text(const verify::Findings& findings) {
  constexpr std::string_view kClaimRow = "{} {:10} {:13} {:>11} {:>10} {:>8}  {}\n";
  constexpr std::size_t kSubjectColumns = 14;
  std::string text = fmt::format(kClaimRow, fit("DEVICE", kSubjectColumns), "CLAIM", "LOAD", "EXPECTED MB",
                                 "COUNTED MB", "OWN MB", "RESULT");
  for (const Claim& claim : findings.claims) {
    text +=
        fmt::format(kClaimRow, fit_name(claim.subject, kSubjectColumns), name_in(verify::kClaimKindNames, claim.kind),
                    claim.load ? name_in(verify::kLoadKindNames, *claim.load) : "-", megabytes(claim.expected_bytes),
                    megabytes(claim.counted_bytes), megabytes(claim.own_bytes), result_text(claim));
  }
  const auto count = [&](Verdict verdict) { return std::ranges::count(findings.claims, verdict, &Claim::verdict); };
  text += fmt::format("\n{} proved, {} refuted ({} of them mended), {} not testable.\n", count(Verdict::kProved),
                      count(Verdict::kRefuted), std::ranges::count(findings.claims, true, &Claim::is_mended),
                      count(Verdict::kNotTestable));
  if (findings.has_unmended_claim())
    text += "What is refuted and not mended is withheld. Please send the file of --report with a bug report.\n";
  return text;
}

std::string verify_json(const verify::Findings& findings) {
  const auto bytes = [](std::optional<double> value) { return value ? Json(std::llround(*value)) : Json(); };
  Json claims = Json::array();
  for (const Claim& claim : findings.claims) {
    Json& json =
        claims.emplace_back(Json{{"claim", name_in(verify::kClaimKindNames, claim.kind)},
                                 {"port", claim.port.empty() ? Json() : Json(claim.port)},
                                 {"subject", claim.subject},
                                 {"load", claim.load ? Json(name_in(verify::kLoadKindNames, *claim.load)) : Json()},
                                 {"result", name_in(verify::kVerdictNames, claim.verdict)},
                                 {"mended", claim.is_mended},
                                 {"reason", claim.reason},
                                 {"expected_bytes", bytes(claim.expected_bytes)},
                                 {"counted_bytes", bytes(claim.counted_bytes)},
                                 {"own_bytes", bytes(claim.own_bytes)},
                                 {"place", nullptr}});
    if (const auto& place = claim.place) {
      json["place"] = {{"socket", place->stack.die.socket},
                       {"die", place->stack.die.index},
                       {"stack", place->stack.unit},
                       {"part", place->part}};
    }
  }
  return dump({{"passed", !findings.has_unmended_claim()}, {"claims", claims}}, 2);
}

}  // namespace pciemon::views
