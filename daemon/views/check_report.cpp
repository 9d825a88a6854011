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

}  // namespace

std::string check_text(const analysis::TriedNode& node, const std::vector<CheckRow>& rows, bool simulated) {
  constexpr std::array<std::string_view, 3> kResults{"ok", "skipped", "FAILED"};
  constexpr std::string_view kRow = "{:8} {} {:9} {:20} {}\n";
  std::size_t width = std::string_view("DEVICE").size();
  for (const CheckRow& row : rows) width = std::max(width, row.subject.size());
  std::string text = simulated ? "All data is simulated.\n" : "";
  text += fmt::format(kRow, "RESULT", fit("DEVICE", width), "CHECK", "EXPECTED", "FOUND");
  std::vector<std::string> failed;
  for (const CheckRow& row : rows) {
    text += fmt::format(kRow, kResults.at(row.result), fit(row.subject, width), row.check, row.expected, row.found);
    if (row.result == CheckRow::kFailed && std::ranges::count(failed, row.subject) == 0) failed.push_back(row.subject);
  }
  if (const auto share = share_of_drives_alone(node)) {
    constexpr double kAsGoodAsAlone = 0.85;
    const auto hop = *share < kAsGoodAsAlone ? hop_shared_by_drives(node) : std::nullopt;
    text += fmt::format("\nTogether, the drives gave {} of their sum alone{}.", percent(share),
                        hop ? ". Several share the uplink of " + *hop : "");
  }
  const auto skipped = std::ranges::count(rows, CheckRow::kSkipped, &CheckRow::result);
  if (skipped > 0 && failed.empty())
    text += fmt::format("\n{} checks were skipped, which --strict would fail.", skipped);
  return text +
         (failed.empty() ? "\nThe node passed.\n" : "\nThe node FAILED, because of " + join(failed, "; ") + ".\n");
}

std::string check_trouble_json(std::string_view trouble) {
  return dump({{"passed", false}, {"result", "trouble"}, {"trouble", printable(trouble)}, {"checks", Json::array()}},
              2);
}

std::string check_json(const analysis::TriedNode& node, const std::vector<CheckRow>& rows, bool simulated) {
  constexpr std::array<std::string_view, 3> kResults{"ok", "skipped", "failed"};
  Json checks = Json::array();
  for (const CheckRow& row : rows) {
    checks.push_back({{"result", kResults.at(row.result)},
                      {"subject", row.subject},
                      {"check", row.check},
                      {"expected", row.expected},
                      {"found", row.found}});
  }
  Json devices = Json::array();
  for (const analysis::TriedDevice& tried : node.devices) {
    devices.push_back({{"address", to_string(tried.device.address)},
                       {"name", tried.device.name},
                       {"bytes_per_second", tried.alone.bytes_per_second}});
  }
  return dump({{"passed", has_passed(rows)},
               {"result", has_passed(rows) ? "passed" : "failed"},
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
