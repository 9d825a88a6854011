#include "views/run_page.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/status.h"
#include "embedded/kChartLibrary.h"
#include "embedded/kRunPage.h"
#include "embedded/kRunPageScript.h"
#include "host/text.h"
#include "record/path_json.h"

namespace pciemon::views {
namespace {

using run::Series;

// A browser stays quick with this much. A longer run has several steps in each point.
constexpr std::size_t kMostPoints = 40'000;
constexpr std::size_t kMostPointsOfAllLines = 1'000'000;

struct ChartLine {
  std::string name;
  Series series;
  std::optional<double> mean;  // of the whole run, as the text has it
};

struct Chart {
  std::string title;
  std::string unit;
  double scale = 1;
  std::vector<ChartLine> lines{};
};

void add_line(Chart& chart, std::string name, Series series, std::optional<double> mean = std::nullopt) {
  constexpr double kLeastWorthDrawing = 0.05;
  if (std::ranges::any_of(series, [&](float value) { return value * chart.scale > kLeastWorthDrawing; }))
    chart.lines.push_back({std::move(name), std::move(series), mean});
}

Chart traffic_chart(const RunReport& report, Direction direction) {
  Chart chart{direction == kToDevice ? "To devices: disk writes, transmits, uploads"
                                     : "From devices: disk reads, receives, downloads",
              "MB/s", 1e-6};
  for (const run::PortTotals& port : report.totals.ports) {
    const analysis::Path& path = port.path;
    const std::string mark = analysis::mark_of(path.source, path.trust);
    add_line(chart, path.name() + (mark.empty() ? "" : " (" + mark + ")"),
             report.timeline->of({run::SeriesKind::kTraffic, path.port(), direction}),
             port.figure.directions.at(direction).mean_bytes_per_second);
    if (path.devices.size() == 1 && port.figure.has_figure()) continue;
    for (const run::Row& device : port.devices) {
      add_line(chart, device.name + " (own count)",
               report.timeline->of({run::SeriesKind::kDevice, device.address, direction}),
               device.directions.at(direction).mean_bytes_per_second);
    }
  }
  return chart;
}

Series remote_share(const Series& remote, const Series& local) {
  Series share(remote.size());
  std::ranges::transform(remote, local, share.begin(), [](float far, float near) { return far / (far + near); });
  return share;
}

std::vector<Chart> charts_of(const RunReport& report) {
  const run::Timeline& run = *report.timeline;
  Chart memory{"Memory and UPI", "MB/s", 1e-6};
  Chart remote{"I/O that goes to another socket's memory", "%", 100};
  Chart iommu{"IOMMU misses", "thousands a second", 1e-3};
  for (const auto& [key, series] : run.series) {
    if (key.kind != run::SeriesKind::kHost) continue;
    const std::string& place = key.place;
    const std::size_t figure = key.which;
    if (figure == kDramRead) add_line(memory, place + " DRAM read", series);
    if (figure == kDramWrite) add_line(memory, place + " DRAM written", series);
    if (figure == kUpiSent) add_line(memory, place + " UPI sent", series);
    if (figure == kRemoteDma) add_line(memory, place + " DMA to the other socket", series);
    if (figure == kIoToRemoteMemory)
      add_line(remote, place, remote_share(series, run.of({key.kind, place, kIoToLocalMemory})));
    if (figure == kIommuMisses) add_line(iommu, place, series);
  }
  std::vector charts{traffic_chart(report, kFromDevice), traffic_chart(report, kToDevice), memory, remote, iommu};
  std::erase_if(charts, [](const Chart& chart) { return chart.lines.empty(); });
  return charts;
}

Json points_of(const run::Timeline& run, const Series& series, double scale, std::size_t steps_in_a_point) {
  Json points = Json::array();
  for (std::size_t first = 0; first < run.steps(); first += steps_in_a_point) {
    Progress sum;
    for (std::size_t step = first; step < std::min(first + steps_in_a_point, run.steps()); ++step) {
      if (!std::isnan(series[step]))
        sum = sum + Progress{series[step] * run.seconds_of(step), from_seconds(run.seconds_of(step))};
    }
    points.push_back(sum.time > Duration::zero() ? Json(std::round(10 * scale * sum.rate()) / 10) : Json());
  }
  return points;
}

Json timeline_of(const RunReport& report) {
  const run::Timeline& run = *report.timeline;
  const std::vector<Chart> charts = charts_of(report);
  std::size_t lines = 1;
  for (const Chart& chart : charts) lines += chart.lines.size();
  const std::size_t steps_in_a_point =
      1 + std::max(run.steps() / kMostPoints, run.steps() * lines / kMostPointsOfAllLines);

  Json timeline{{"ends", Json::array()}, {"charts", Json::array()}};
  for (std::size_t first = 0; first < run.steps(); first += steps_in_a_point)
    timeline["ends"].push_back(std::round(1000 * run.step_ends[std::min(first + steps_in_a_point, run.steps()) - 1]) /
                               1000);
  for (const Chart& chart : charts) {
    Json drawn = Json::array();
    for (const ChartLine& line : chart.lines)
      drawn.push_back({{"name", line.name},
                       {"mean", line.mean ? Json(*line.mean * chart.scale) : Json()},
                       {"points", points_of(run, line.series, chart.scale, steps_in_a_point)}});
    timeline["charts"].push_back({{"title", chart.title}, {"unit", chart.unit}, {"lines", std::move(drawn)}});
  }
  return timeline;
}

// Rows of the slot of time, the function, the socket and the count.
Json samples_of(const run::Timeline& run) {
  const std::uint32_t tenths_in_a_slot = run.samples.tenths_in_a_slot();
  Json samples{{"slot_seconds", tenths_in_a_slot / 10.0}, {"functions", Json::array()}};
  std::map<std::uint32_t, std::size_t> numbers;  // of the functions that are left
  std::vector<std::uint64_t> rows;
  for (const run::SampleCount& sample : run.samples.rows()) {
    const auto [number, is_new] = numbers.try_emplace(sample.function, numbers.size());
    rows.insert(rows.end(), {sample.tenth / tenths_in_a_slot, number->second, sample.socket, sample.count});
    if (!is_new) continue;
    const bool has_a_name = sample.function != run::kRarerFunctions;
    const run::SampledFunction function =
        has_a_name ? run.functions.at(sample.function) : run::SampledFunction{"(rarer functions)", ""};
    samples["functions"].push_back({{"name", function.name}, {"program", function.program}});
  }
  samples["rows"] = rows;
  return samples;
}

}  // namespace

std::string run_page(const std::vector<RunReport>& reports) {
  Json data = findings_of(reports);
  for (std::size_t i = 0; i < reports.size(); ++i) {
    Json& run = data["runs"][i];
    run["timeline"] = timeline_of(reports[i]);
    run["samples"] = samples_of(*reports[i].timeline);
    for (std::size_t port = 0; port < reports[i].totals.ports.size(); ++port)
      run["ports"][port]["path"] = nlohmann::json(reports[i].totals.ports[port].path);
  }
  // With no '<' in it, no text of the data can end the element that holds it.
  const std::string safe_data = fmt::to_string(fmt::join(split(dump(data), '<'), "\\u003c"));
  const std::string_view library =
      embedded::kChartLibrary.substr(0, embedded::kChartLibrary.rfind("//# sourceMappingURL"));
  return fmt::format(
      "{}<script type=\"application/json\" "
      "id=\"data\">{}</script>\n<script>{}</script>\n<script>{}</script>\n</html>\n",
      embedded::kRunPage, safe_data, library, embedded::kRunPageScript);
}

}  // namespace pciemon::views
