#include "views/run_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "host/text.h"
#include "views/columns.h"
#include "views/host_lines.h"

namespace pciemon::views {
namespace {

using analysis::RecordedPort;

constexpr std::size_t kPortNameColumns = 20;

std::string paragraph(std::string_view start, std::string_view text) {
  constexpr std::size_t kWidth = 100;
  std::string lines(start);
  std::size_t column = start.size();
  for (const std::string_view word : split(text, ' ')) {
    const bool is_first = column == start.size();
    const bool breaks = !is_first && column + 1 + word.size() > kWidth && word != "%";
    lines += breaks ? "\n" + std::string(start.size(), ' ') : is_first ? "" : " ";
    column = (breaks || is_first ? start.size() : column + 1) + word.size();
    lines += word;
  }
  return lines + "\n";
}

std::string about(const analysis::Run& run) {
  const analysis::RunTitle& title = run.title;
  return fmt::format("{}{:.1f} s on {}{} from {}{}.", title.simulated ? "All data is simulated. " : "", run.seconds(),
                     title.host.empty() ? "an unnamed host" : title.host,
                     title.processor.empty() ? "" : " (" + title.processor + ")", title.started,
                     run.exit_status ? fmt::format(", with exit status {}", *run.exit_status) : "");
}

std::string without_cause(const RunReport& report) {
  return report.ports.empty() ? "The recording holds no traffic figures." : "The evidence names no cause.";
}

std::vector<std::string> remarks_of(const RunReport& report) {
  std::vector<std::string> remarks = report.explanation.remarks;
  remarks.insert(remarks.end(), report.run->remarks.begin(), report.run->remarks.end());
  return remarks;
}

std::vector<std::string> host_lines_of(const RunReport& report) {
  const analysis::Run& run = *report.run;
  auto dma = dma_by_stack(run, run.all_steps());
  std::erase_if(dma, [&](const auto& stack) {
    return std::ranges::none_of(report.ports,
                                [&](const RecordedPort& port) { return port.path().stack == stack.first; });
  });
  return host_lines(analysis::figures_of_host(host_rates_of(run, run.all_steps()), dma));
}

std::string port_table(const RunReport& report) {
  constexpr std::string_view kRow = "{} {:20} {:>10} {:>10} {:>10} {:>10}\n";
  std::string text =
      "\nRates are in MB/s. HIGH is the 95th percentile.\n" +
      fmt::format(kRow, fit("NAME", kPortNameColumns), "PORT", "TO MEAN", "TO HIGH", "FROM MEAN", "FROM HIGH");
  for (const RecordedPort& port : report.ports) {
    const auto& [to, from] = port.directions;
    text += fmt::format(kRow, fit(port.path().name, kPortNameColumns), port.path().port, megabytes(to.mean),
                        megabytes(to.high), megabytes(from.mean), megabytes(from.high));
  }
  return text + fmt::format("{} {:20} {:>10} {:>21}\n", fit("total", kPortNameColumns), "",
                            megabytes(total_mean(report.ports, kToDevice)),
                            megabytes(total_mean(report.ports, kFromDevice)));
}

std::string text_of_run(const RunReport& report) {
  std::string text = paragraph("", report.file_name + ": " + about(*report.run));
  if (!report.run->title.command.empty()) text += "Command: " + report.run->title.command + "\n";
  text += "\n";
  if (report.explanation.causes.empty()) text += without_cause(report) + "\n";
  for (int number = 1; const analysis::Cause& cause : report.explanation.causes)
    text += paragraph(fmt::format("{}. ", number++), cause.evidence) + paragraph("   -> ", cause.remedy);
  if (!remarks_of(report).empty()) text += "\nAlso:\n";
  for (const std::string& remark : remarks_of(report)) text += paragraph("- ", remark);
  if (!report.ports.empty()) text += port_table(report);
  const std::vector<std::string> host = host_lines_of(report);
  return host.empty() ? text : text + "\n" + join(host, "\n") + "\n";
}

struct Change {
  std::string name;
  Direction direction;
  std::optional<double> before;
  std::optional<double> after;

  [[nodiscard]] std::string text() const {
    constexpr double kLeastBase = 1e5;
    return after && before > kLeastBase ? fmt::format("{:+.0f}%", std::round(100 * (*after / *before - 1)) + 0.0) : "-";
  }
};

// Two hosts may have one device at different addresses, so ports are paired by name before they are by address.
std::vector<Change> changes_between(const RunReport& first, const RunReport& second) {
  constexpr double kWorthARow = 1e6;
  std::vector<std::pair<const RecordedPort*, const RecordedPort*>> pairs;
  for (const RecordedPort& port : first.ports) pairs.emplace_back(&port, nullptr);
  std::vector<const RecordedPort*> unpaired;
  for (const RecordedPort& port : second.ports) unpaired.push_back(&port);
  for (const auto key : {&analysis::Path::name, &analysis::Path::port}) {
    std::erase_if(unpaired, [&](const RecordedPort* port) {
      const auto pair = std::ranges::find_if(pairs, [&](const auto& each) {
        return each.second == nullptr && each.first->path().*key == port->path().*key;
      });
      if (pair != pairs.end()) pair->second = port;
      return pair != pairs.end();
    });
  }
  for (const RecordedPort* port : unpaired) pairs.emplace_back(nullptr, port);

  std::vector<Change> changes;
  for (const auto& [before, after] : pairs) {
    for (const Direction direction : kDirections) {
      const Change change{(after != nullptr ? after : before)->path().name, direction,
                          before != nullptr ? before->directions.at(direction).mean : std::nullopt,
                          after != nullptr ? after->directions.at(direction).mean : std::nullopt};
      if (std::max(change.before, change.after) >= kWorthARow) changes.push_back(change);
    }
  }
  for (const Direction direction : kDirections)
    changes.push_back({"total", direction, total_mean(first.ports, direction), total_mean(second.ports, direction)});
  return changes;
}

std::string comparison_text(const RunReport& first, const RunReport& second) {
  constexpr std::string_view kRow = "{} {:5} {:>11} {:>11} {:>7}\n";
  std::string text = fmt::format("Mean MB/s in {} and in {}:\n", first.file_name, second.file_name) +
                     fmt::format(kRow, fit("NAME", kPortNameColumns), "", "FIRST", "SECOND", "CHANGE");
  for (const Change& change : changes_between(first, second)) {
    text += fmt::format(kRow, fit(change.name, kPortNameColumns), change.direction == kToDevice ? "to" : "from",
                        megabytes(change.before), megabytes(change.after), change.text());
  }
  return text;
}

Json json_of_port(const RecordedPort& port) {
  Json json{{"port", port.path().port}, {"name", port.path().name}, {"socket", port.path().socket}};
  for (const Direction direction : kDirections) {
    const RecordedPort::OneWay& way = port.directions.at(direction);
    json[std::string(kDirectionNames.at(direction))] = {{"bytes", way.bytes},
                                                        {"mean_bytes_per_second", way.mean},
                                                        {"high_bytes_per_second", way.high},
                                                        {"time_in_utilization_bands", way.bands}};
  }
  return json;
}

Json json_of_run(const RunReport& report) {
  const analysis::Run& run = *report.run;
  Json causes = Json::array();
  for (const analysis::Cause& cause : report.explanation.causes) {
    causes.push_back({{"kind", to_string(cause.kind)},
                      {"place", cause.place},
                      {"evidence", cause.evidence},
                      {"remedy", cause.remedy}});
  }
  Json ports = Json::array();
  for (const RecordedPort& port : report.ports) ports.push_back(json_of_port(port));
  return {{"file", report.file_name},
          {"about", about(run)},
          {"host", run.title.host},
          {"started", run.title.started},
          {"seconds", run.seconds()},
          {"command", run.title.command},
          {"exit_status", run.exit_status},
          {"simulated", run.title.simulated},
          {"verdict", causes.empty() ? without_cause(report) : report.explanation.causes.front().evidence},
          {"causes", causes},
          {"remarks", remarks_of(report)},
          {"host_side", host_lines_of(report)},
          {"ports", ports}};
}

}  // namespace

std::string findings_text(const std::vector<RunReport>& reports) {
  if (reports.size() == 1) return text_of_run(reports.front());
  return text_of_run(reports.front()) + "\n\n" + text_of_run(reports.back()) + "\n\n" +
         comparison_text(reports.front(), reports.back());
}

Json findings_of(const std::vector<RunReport>& reports) {
  Json json{{"utilization_bands", kUtilizationBounds}, {"runs", Json::array()}, {"changes", Json::array()}};
  for (const RunReport& report : reports) json["runs"].push_back(json_of_run(report));
  if (reports.size() == 1) return json;
  for (const Change& change : changes_between(reports.front(), reports.back())) {
    json["changes"].push_back({{"name", change.name},
                               {"direction", kDirectionNames.at(change.direction)},
                               {"first_bytes_per_second", change.before},
                               {"second_bytes_per_second", change.after},
                               {"change", change.text()}});
  }
  return json;
}

std::string findings_json(const std::vector<RunReport>& reports) { return dump(findings_of(reports), 2); }

}  // namespace pciemon::views
