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

std::string table_of(const verify::Findings& findings) {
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
  return text;
}

// In the order of ClaimKind.
constexpr std::array<std::string_view, 9> kWhatIsClaimed{
    "which counter sees it", "the size of the counts", "their direction", "the stand-in count",     "the CPU's reads",
    "its own count",         "memory reads",           "memory writes",   "traffic between sockets"};

// Claims with the same result share a line.
std::string open_claims(const verify::Findings& findings) {
  std::map<std::pair<Verdict, std::string>, std::pair<std::set<std::string>, std::vector<std::string>>> by_result;
  for (const Claim& claim : findings.claims) {
    if (claim.verdict == Verdict::kProved) continue;
    auto& [about, subjects] = by_result[{claim.verdict, result_text(claim)}];
    about.emplace(name_in(kWhatIsClaimed, claim.kind));
    if (std::ranges::count(subjects, claim.subject) == 0) subjects.push_back(claim.subject);
  }
  std::string text;
  for (const auto& [result, claims] : by_result) {
    const std::string about =
        claims.first.size() == 1 && result.first == Verdict::kRefuted ? ", " + *claims.first.begin() : "";
    text += fmt::format("{}{}: {}\n", names_text(claims.second), about, result.second);
  }
  return text;
}

// The names of what is "right", "corrected", "wrong", "open" and "withheld".
std::map<std::string_view, std::vector<std::string>> names_by_outcome(const Machine& machine,
                                                                      const verify::Findings& findings) {
  const Proofs& proofs = findings.proofs;
  std::map<std::string_view, std::vector<std::string>> names;
  for (const Port& port : machine.ports) {
    for (const pci::Device& device : port.devices) {
      if (proofs.wrong_own_counts.contains(device.address)) names["withheld"].push_back(device.name() + "'s own count");
    }
    if (!port.is_populated_root_port() || machine.stacks.empty()) continue;
    const auto found = proofs.places.find(port.address.value());
    const auto stack = found != proofs.places.end() ? found->second.stack : port.stack;
    const auto claim = std::ranges::find(findings.claims, port.id, &Claim::port);  // the first is that of its place
    const Verdict verdict = claim != findings.claims.end() ? claim->verdict : Verdict::kNotTestable;
    if (stack && proofs.wrong_stacks.contains(*stack)) {
      names["withheld"].push_back("the CPU's count of " + port.name);
    } else if (verdict == Verdict::kRefuted) {
      names[claim->is_mended ? "corrected" : "wrong"].push_back(port.name);
    } else {
      const bool was_confirmed = port.mapping != Mapping::kUnknown && port.trust == Trust::kConfirmed;
      names[verdict == Verdict::kProved || was_confirmed ? "right" : "open"].push_back(port.name);
    }
  }
  for (const HostFigure figure : proofs.wrong_host_figures) names["withheld"].emplace_back(kHostFigureNames.at(figure));
  if (proofs.mmio_reads_repeat_dma_reads) names["withheld"].emplace_back("mmio_read");
  return names;
}

std::string answer(const Machine& machine, const verify::Findings& findings) {
  const Proofs& proofs = findings.proofs;
  auto names = names_by_outcome(machine, findings);
  std::string text =
      machine.stacks.empty() ? "The CPU counts nothing here, so only the cards' own counts were tested.\n" : "";
  const auto add = [&](std::string_view key, std::string_view sentence) {
    if (!names[key].empty()) text += fmt::format("{} ({}): {}.\n", sentence, names[key].size(), join(names[key], "; "));
  };
  add("right", "Ports whose figures can be trusted");
  add("corrected", "Ports that were on the wrong counter, and can be trusted from now on");
  add("wrong", "Ports whose figures are WRONG");
  add("open", "Ports that may still show another port's bytes");
  add("withheld", "Found wrong, and no longer shown");
  if (!names["open"].empty())
    text += "Next: remove the reasons below and run this again, or run 'pciemon identify' for those ports.\n";
  if (findings.has_unmended_claim()) text += "Next: please send the file of --report with a bug report.\n";
  const bool is_all_settled =
      std::ranges::none_of(findings.claims,
                           [](const Claim& claim) {
                             return claim.kind == verify::ClaimKind::kOwnCount &&
                                    claim.verdict == Verdict::kNotTestable && claim.load != verify::LoadKind::kRdmaLoop;
                           }) &&
      proofs.to_try_again.empty() && proofs.wrong_stacks.empty() && proofs.wrong_own_counts.empty();
  if (names["open"].empty() && !findings.has_unmended_claim())
    text += is_all_settled ? "There is nothing to do.\n" : "Next: remove the reasons below, and run this again.\n";
  return text;
}

}  // namespace

std::string verify_text(const Machine& machine, const verify::Findings& findings, bool all_rows) {
  const auto count = [&](Verdict verdict) { return std::ranges::count(findings.claims, verdict, &Claim::verdict); };
  return fmt::format("{}\n{}{} proved, {} refuted, {} not testable.{}\n", answer(machine, findings),
                     all_rows ? table_of(findings) : open_claims(findings), count(Verdict::kProved),
                     count(Verdict::kRefuted), count(Verdict::kNotTestable), all_rows ? "" : " --all lists them.");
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
