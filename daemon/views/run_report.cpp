#include "views/run_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "host/text.h"
#include "model/json.h"
#include "views/columns.h"
#include "views/host_lines.h"

namespace pciemon::views {
namespace {

using run::PortTotals;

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

std::string about(const run::Timeline& run) {
  const run::RunTitle& title = run.title;
  return fmt::format("{}{:.1f} s on {}{} from {}{}.", title.simulated ? "All data is simulated. " : "", run.seconds(),
                     title.host.empty() ? "an unnamed host" : title.host,
                     title.processor.empty() ? "" : " (" + title.processor + ")", title.started,
                     run.exit_status ? fmt::format(", with exit status {}", *run.exit_status) : "");
}

std::string without_cause(const RunReport& report) {
  return report.totals.ports.empty() ? "The recording holds no traffic figures." : "The evidence names no cause.";
}

std::vector<std::string> remarks_of(const RunReport& report) {
  std::vector<std::string> remarks = report.explanation.remarks;
  remarks.insert(remarks.end(), report.timeline->remarks.begin(), report.timeline->remarks.end());
  return remarks;
}

std::optional<double> high_rate_of(const RunReport& report, const PortTotals& port, Direction direction) {
  return run::high_rate_of(report.timeline->of({run::SeriesKind::kTraffic, port.path.port(), direction}));
}

std::string port_table(const RunReport& report) {
  const auto line = [](const run::Row& row, const PerDirection<std::string>& high, const std::string& mark) {
    const auto& [to, from] = row.directions;
    const std::string text =
        fmt::format("{} {:20} {:>10} {:>10} {:>10} {:>10}  {}", fit_name(row.name, kPortNameColumns), row.address,
                    megabytes(to.mean_bytes_per_second), high[kToDevice], megabytes(from.mean_bytes_per_second),
                    high[kFromDevice], mark);
    return text.substr(0, text.find_last_not_of(' ') + 1) + "\n";
  };
  std::string text =
      fmt::format("\nRates are in MB/s. HIGH is the 95th percentile.\n{} {:20} {:>10} {:>10} {:>10} {:>10}\n",
                  fit("NAME", kPortNameColumns), "PORT", "TO MEAN", "TO HIGH", "FROM MEAN", "FROM HIGH");
  for (const PortTotals& port : report.totals.ports) {
    text += line(port.figure,
                 {megabytes(high_rate_of(report, port, kToDevice)), megabytes(high_rate_of(report, port, kFromDevice))},
                 analysis::mark_of(port.path.source, port.path.trust));
    if (port.peer.has_figure()) text += line({"  " + port.peer.name, "", port.peer.directions}, {}, "through the CPU");
    for (run::Row device : port.devices) {
      device.name.insert(0, "  ");
      if ((!port.figure.has_figure() || port.devices.size() > 1) && device.bytes() > 0) text += line(device, {}, "own");
    }
  }
  return text + line(report.totals.total, {}, "");
}

std::string text_of_run(const RunReport& report) {
  std::string text = paragraph("", report.file_name + ": " + about(*report.timeline));
  if (!report.timeline->title.command.empty()) text += "Command: " + report.timeline->title.command + "\n";
  text += "\n";
  if (report.explanation.causes.empty()) text += without_cause(report) + "\n";
  for (int number = 1; const run::Cause& cause : report.explanation.causes)
    text += paragraph(fmt::format("{}. ", number++), cause.evidence) + paragraph("   -> ", cause.remedy);
  if (!remarks_of(report).empty()) text += "\nAlso:\n";
  for (const std::string& remark : remarks_of(report)) text += paragraph("- ", remark);
  if (!report.totals.ports.empty()) text += port_table(report);
  const std::vector<std::string> host = host_lines(report.totals.host);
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
  std::vector<std::pair<const PortTotals*, const PortTotals*>> pairs;
  for (const PortTotals& port : first.totals.ports) pairs.emplace_back(&port, nullptr);
  std::vector<const PortTotals*> unpaired;
  for (const PortTotals& port : second.totals.ports) unpaired.push_back(&port);
  for (const auto key : {&analysis::PortNames::name, &analysis::PortNames::port}) {
    std::erase_if(unpaired, [&](const PortTotals* port) {
      const auto pair = std::ranges::find_if(pairs, [&](const auto& each) {
        return each.second == nullptr && each.first->path.names.*key == port->path.names.*key;
      });
      if (pair != pairs.end()) pair->second = port;
      return pair != pairs.end();
    });
  }
  for (const PortTotals* port : unpaired) pairs.emplace_back(nullptr, port);

  std::vector<Change> changes;
  for (const auto& [before, after] : pairs) {
    for (const Direction direction : kDirections) {
      const Change change{
          (after != nullptr ? after : before)->path.name(), direction,
          before != nullptr ? before->figure.directions.at(direction).mean_bytes_per_second : std::nullopt,
          after != nullptr ? after->figure.directions.at(direction).mean_bytes_per_second : std::nullopt};
      if (std::max(change.before, change.after) >= kWorthARow) changes.push_back(change);
    }
  }
  for (const Direction direction : kDirections)
    changes.push_back({"total", direction, first.totals.total.directions.at(direction).mean_bytes_per_second,
                       second.totals.total.directions.at(direction).mean_bytes_per_second});
  return changes;
}

// Apart from the means.
std::vector<std::string> differences_between(const RunReport& first, const RunReport& second) {
  std::vector<std::string> differences;
  for (const RunReport* report : {&first, &second}) {
    if (report->timeline->title.simulated) differences.push_back(report->file_name + " is simulated.");
  }
  differences.push_back(fmt::format("The first run took {:.1f} s, and the second {:.1f} s.", first.timeline->seconds(),
                                    second.timeline->seconds()));
  std::map<std::string, std::string> modes_before;
  for (const PortTotals& port : first.totals.ports) {
    for (const analysis::Hop& hop : port.path.hops) modes_before[hop.address] = hop.mode;
  }
  for (const PortTotals& port : second.totals.ports) {
    for (const analysis::Hop& hop : port.path.hops) {
      if (modes_before.contains(hop.address) && modes_before[hop.address] != hop.mode)
        differences.push_back(
            fmt::format("The link of {} went from {} to {}.", hop.label, modes_before[hop.address], hop.mode));
    }
  }
  const auto add_findings = [&](const RunReport& of, const RunReport& other, std::string_view when) {
    for (const run::Cause& cause : of.explanation.causes) {
      const auto is_the_same = [&](const run::Cause& each) {
        return each.kind == cause.kind && each.place == cause.place;
      };
      if (std::ranges::none_of(other.explanation.causes, is_the_same))
        differences.push_back(fmt::format("Only in the {} run: {}", when, cause.evidence));
    }
  };
  add_findings(first, second, "first");
  add_findings(second, first, "second");
  return differences;
}

std::string comparison_text(const RunReport& first, const RunReport& second) {
  constexpr std::string_view kRow = "{} {:5} {:>11} {:>11} {:>7}\n";
  std::string text = "What changed:\n";
  for (const std::string& difference : differences_between(first, second)) text += paragraph("- ", difference);
  text += fmt::format("\nMean MB/s in {} and in {}:\n", first.file_name, second.file_name) +
          fmt::format(kRow, fit("NAME", kPortNameColumns), "", "FIRST", "SECOND", "CHANGE");
  for (const Change& change : changes_between(first, second)) {
    text += fmt::format(kRow, fit_name(change.name, kPortNameColumns), change.direction == kToDevice ? "to" : "from",
                        megabytes(change.before), megabytes(change.after), change.text());
  }
  return text;
}

Json json_of_row(const run::Row& row) {
  Json json{{"name", row.name}, {"left_out_seconds", to_seconds(row.left_out)}};
  for (const Direction direction : kDirections) {
    const run::Row::OneWay& way = row.directions.at(direction);
    json[std::string(kDirectionNames.at(direction))] = {{"bytes", way.bytes},
                                                        {"mean_bytes_per_second", way.mean_bytes_per_second}};
  }
  return json;
}

Json json_of_port(const RunReport& report, const PortTotals& port) {
  const analysis::Path& path = port.path;
  Json json{{"port", path.port()}, {"socket", path.names.socket}, {"source", path.source}, {"trust", path.trust}};
  if (!path.included_in.empty()) json["included_in"] = path.included_in;
  json.update(json_of_row(port.figure));
  for (const Direction direction : kDirections) {
    json[std::string(kDirectionNames.at(direction))].update(
        {{"peer_bytes", port.peer.directions.at(direction).bytes},
         {"high_bytes_per_second", high_rate_of(report, port, direction)},
         {"time_in_utilization_bands", port.figure.directions.at(direction).shares_of_bands()}});
  }
  for (const run::Row& device : port.devices)
    json["devices"].emplace_back(json_of_row(device))["address"] = device.address;
  return json;
}

Json json_of_run(const RunReport& report) {
  const run::Timeline& run = *report.timeline;
  Json causes = Json::array();
  for (const run::Cause& cause : report.explanation.causes) {
    causes.push_back({{"kind", to_string(cause.kind)},
                      {"place", cause.place},
                      {"other_places", cause.other_places},
                      {"evidence", cause.evidence},
                      {"remedy", cause.remedy}});
  }
  Json ports = Json::array();
  for (const PortTotals& port : report.totals.ports) ports.push_back(json_of_port(report, port));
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
          {"host_side", host_lines(report.totals.host)},
          {"ports", ports},
          {"total", json_of_row(report.totals.total)}};
}

}  // namespace

RunReport::RunReport(std::string name, const run::Timeline& recorded, const analysis::Filter& filter)
    : file_name(std::move(name)),
      timeline(&recorded),
      totals(totals_of(recorded.paths, recorded.sum, filter)),
      explanation(explain(recorded, filter)) {
  std::ranges::stable_sort(totals.ports, std::greater(), [](const PortTotals& port) {
    return (port.figure.has_figure() ? port.figure : port.own).bytes();
  });
}

std::string findings_text(const std::vector<RunReport>& reports) {
  if (reports.size() == 1) return text_of_run(reports.front());
  return text_of_run(reports.front()) + "\n\n" + text_of_run(reports.back()) + "\n\n" +
         comparison_text(reports.front(), reports.back());
}

Json findings_of(const std::vector<RunReport>& reports) {
  Json json{{"utilization_bands", kUtilizationBounds}, {"runs", Json::array()}, {"changes", Json::array()}};
  for (const RunReport& report : reports) json["runs"].push_back(json_of_run(report));
  if (reports.size() == 1) return json;
  json["differences"] = differences_between(reports.front(), reports.back());
  for (const Change& change : changes_between(reports.front(), reports.back())) {
    json["changes"].push_back({{"name", change.name},
                               {"direction", kDirectionNames.at(change.direction)},
                               {"first_bytes_per_second", change.before},
                               {"second_bytes_per_second", change.after},
                               {"change", change.text()}});
  }
  return json;
}

}  // namespace pciemon::views
