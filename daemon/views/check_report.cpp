#include "views/check_report.h"

#include <fmt/format.h>

#include <algorithm>

#include "host/json.h"
#include "host/text.h"
#include "views/columns.h"

namespace pciemon::views {
namespace {

using analysis::CheckRow;

// The sum of what the drives gave one by one.
std::optional<double> share_of_drives_alone(const analysis::TriedNode& node) {
  double sum = 0;
  for (const analysis::TriedDevice& tried : node.devices) {
    if (tried.device.device_class == pci::DeviceClass::kStorage) sum += tried.alone.bytes_per_second.value_or(0);
  }
  const auto together = node.drives_together.bytes_per_second;
  return together && sum > 0 ? std::optional(*together / sum) : std::nullopt;
}

std::string answer_of(const std::vector<CheckRow>& rows) {
  const CheckRow::Result worst = worst_of(rows);
  if (worst == CheckRow::kOk) return "The node passed.\n";
  if (worst == CheckRow::kSkipped)
    return fmt::format("The node passed. Checks that were skipped, and that --strict would fail: {}.\n",
                       std::ranges::count(rows, worst, &CheckRow::result));

  std::string text = worst == CheckRow::kFailed
                         ? "The node FAILED, because of:\n"
                         : "The node is not known to be good, because these could not be measured:\n";
  std::set<std::string> named;
  for (const CheckRow& row : rows) {
    if (row.result == worst && named.insert(row.part).second) text += "  " + row.part + "\n";
  }
  return text;
}

}  // namespace

std::string check_text(const analysis::TriedNode& node, const std::vector<CheckRow>& rows, bool simulated,
                       bool shows_all) {
  std::string text = (simulated ? "All data is simulated.\n" : "") + answer_of(rows);
  if (const auto share = share_of_drives_alone(node)) {
    constexpr double kAsGoodAsAlone = 0.85;
    const auto hop = *share < kAsGoodAsAlone ? hop_shared_by_drives(node) : std::nullopt;
    text += fmt::format("Together, the drives gave {} of their sum alone{}.\n", percent(share),
                        hop ? ". Several share the uplink of " + *hop : "");
  }

  constexpr std::array<std::string_view, 4> kResults{"ok", "skipped", "TROUBLE", "FAILED"};
  constexpr std::string_view kRow = "{:8} {} {:9} {:20} {}\n";
  std::vector<CheckRow> shown = rows;
  const auto hidden =
      std::erase_if(shown, [&](const CheckRow& row) { return !shows_all && row.result == CheckRow::kOk; });
  std::size_t width = std::string_view("DEVICE").size();
  for (const CheckRow& row : shown) width = std::max(width, row.subject.size());
  if (!shown.empty()) text += "\n" + fmt::format(kRow, "RESULT", fit("DEVICE", width), "CHECK", "EXPECTED", "FOUND");
  for (const CheckRow& row : shown)
    text += fmt::format(kRow, kResults.at(row.result), fit(row.subject, width), row.check, row.expected, row.found);
  return hidden > 0 ? text + fmt::format("Checks that were ok: {}. --all lists them.\n", hidden) : text;
}

std::string check_trouble_json(std::string_view trouble) {
  return dump({{"passed", false}, {"result", "trouble"}, {"trouble", printable(trouble)}, {"checks", Json::array()}},
              2);
}

std::string check_json(const analysis::TriedNode& node, const std::vector<CheckRow>& rows, bool simulated) {
  constexpr std::array<std::string_view, 4> kResults{"ok", "skipped", "trouble", "failed"};
  Json checks = Json::array();
  for (const CheckRow& row : rows) {
    checks.push_back({{"result", kResults.at(row.result)},
                      {"subject", row.subject},
                      {"check", row.check},
                      {"expected", row.expected},
                      {"found", row.found},
                      {"part", row.part}});
  }
  Json devices = Json::array();
  for (const analysis::TriedDevice& tried : node.devices) {
    devices.push_back({{"address", to_string(tried.device.address)},
                       {"name", tried.device.name},
                       {"bytes_per_second", tried.alone.bytes_per_second}});
  }
  return dump({{"passed", has_passed(rows)},
               {"result", has_passed(rows) ? "passed" : kResults.at(worst_of(rows))},
               {"skipped", std::ranges::count(rows, CheckRow::kSkipped, &CheckRow::result)},
               {"host", node.host},
               {"time", node.time},
               {"simulated", simulated},
               {"checks", checks},
               {"devices", devices},
               {"drives_together_bytes_per_second", node.drives_together.bytes_per_second},
               {"drives_together_over_alone_ratio", share_of_drives_alone(node)}},
              2);
}

}  // namespace pciemon::views
