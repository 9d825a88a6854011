#include "views/stat_report.h"

#include <fmt/format.h>

#include "views/columns.h"
#include "views/host_lines.h"
#include "views/stat_records.h"

namespace pciemon::views {
namespace {

using run::PortTotals;
using run::Row;

constexpr std::size_t kNameColumns = 20;
constexpr std::string_view kLegend =
    "TO is data that goes to the device (disk write, NIC transmit). FROM is data that comes from it.\n"
    "USE is that rate as a share of the link's capacity. TIME is in seconds since the start.\n"
    "A row marked \"own\" comes from the drivers' own counts. A ! marks a link with a fault.\n"
    "A GPU is named after its DRM device, such as card0. An idle one may lower its link's speed.\n"
    "PEAK is the rate of the busiest fraction of a second, so it can exceed every row.\n"
    "COVER is the share of the time that was measured. Where ports share counters, the rest is estimated.\n\n";

// A row, and what stands at its end.
struct TableRow {
  Row row;
  std::string link;
  std::string mark;
  std::optional<double> coverage;
};

bool is_idle(const Row& row) {
  return row.left_out == Duration::zero() && std::ranges::none_of(row.directions, [](const Row::OneWay& way) {
           return std::max(way.mean_bytes_per_second, way.peak_bytes_per_second) >= kIdleBytesPerSecond;
         });
}

bool is_a_gpu(const analysis::Path& path, const Row& row) {
  const auto device = std::ranges::find(path.devices, row.address, &analysis::PathDevice::address);
  return device != path.devices.end() && device->is_of_class(pci::DeviceClass::kGpu);
}

// A device has a row below its port's, unless that says the same.
std::vector<TableRow> rows_of(const PortTotals& port, DeviceRows which, std::size_t& folded) {
  const analysis::Path& path = port.path;
  std::vector<TableRow> rows{{port.figure, path.link + (path.link_fault_texts().empty() ? "" : "!"),
                              mark_of(path.source, path.trust), port.coverage}};
  if (port.peer.has_figure()) {
    rows.push_back({port.peer, "", "through the CPU"});
    rows.back().row.name.insert(0, "  ");
  }
  const bool is_alone = port.devices.size() == 1 && path.trust != Trust::kDoubted && port.figure.has_figure();
  if (which == DeviceRows::kNone ||
      (is_alone && (path.source == FigureSource::kOwnCounts || which != DeviceRows::kAll)))
    return rows;
  for (const auto* below : {&port.cards, &port.devices}) {
    for (Row row : *below) {
      const bool is_folded = which == DeviceRows::kBusyOnes && is_idle(row) && !is_a_gpu(path, row);
      folded += is_folded ? 1 : 0;
      row.name.insert(0, "  ");
      if (!is_folded) rows.push_back({row, "", row.has_figure() ? "own" : "no own count"});
    }
  }
  return rows;
}

struct Table {
  std::vector<TableRow> rows;
  std::size_t folded = 0;

  [[nodiscard]] std::string folded_line() const { return folded > 0 ? folded_text(folded) + "\n" : ""; }
};

// Faulty and doubted ports come first. A port that is shown alone has all its cards.
Table table_of(const run::Totals& totals, DeviceRows which) {
  if (totals.ports.size() == 1 && which == DeviceRows::kBusyOnes) which = DeviceRows::kAll;
  std::vector<const PortTotals*> ports;
  for (const PortTotals& port : totals.ports) ports.push_back(&port);
  std::stable_partition(ports.begin(), ports.end(), [](const PortTotals* port) {
    return !port->path.link_fault_texts().empty() || port->path.trust == Trust::kDoubted;
  });
  Table table;
  for (const PortTotals* port : ports) {
    const bool is_on_chip = port->path.hops.empty() && port->path.source == FigureSource::kChannel;
    if (which != DeviceRows::kAll && is_on_chip && is_idle(port->figure)) {
      ++table.folded;
    } else {
      std::ranges::move(rows_of(*port, which, table.folded), std::back_inserter(table.rows));
    }
  }
  return table;
}

std::string fault_lines(const run::Reading& reading, const analysis::Filter& filter) {
  std::string text;
  for (const Fault& missing : reading.missing_devices) text += "FAULT: " + summary_of(missing.problem) + "\n";
  for (const analysis::Path& path : reading.paths) {
    if (!filter.matches(path.names)) continue;
    for (const std::string& fault : path.link_fault_texts()) text += "FAULT: " + fault + "\n";
    if (path.trust == Trust::kDoubted)
      text += "DOUBT: the CPU's counts of " + path.name() + " may be another port's; run 'pciemon verify'\n";
  }
  return text;
}

std::string line_of(std::string_view text) {
  return std::string(text.substr(0, text.find_last_not_of(' ') + 1)) + "\n";
}

std::string summary_line(const std::array<std::string, 8>& cells) {
  const auto& [name, address, direction, bytes, mean, peak, coverage, mark] = cells;
  return line_of(fmt::format("{} {:20} {:5}{:>11}{:>10}{:>10}{:>6}  {}", fit_name(name, kNameColumns), address,
                             direction, bytes, mean, peak, coverage, mark));
}

std::string summary_lines(const TableRow& table_row) {
  const Row& row = table_row.row;
  const auto& [to, from] = row.directions;
  std::string text = summary_line({row.name, row.address, "to", megabytes(to.bytes),
                                   megabytes(to.mean_bytes_per_second), megabytes(to.peak_bytes_per_second),
                                   table_row.coverage ? percent(table_row.coverage) : "", table_row.mark}) +
                     summary_line({"", "", "from", megabytes(from.bytes), megabytes(from.mean_bytes_per_second),
                                   megabytes(from.peak_bytes_per_second)});
  if (row.left_out > Duration::zero() && !row.address.empty())
    text += fmt::format("  {:.1f} s were not counted, and are left out of its totals and means.\n",
                        to_seconds(row.left_out));
  return text;
}

std::vector<std::string> notes_on(const run::Totals& totals) {
  std::vector<std::string> notes = host_lines(totals.host);
  const auto any_port = [&](auto holds) {
    return std::ranges::any_of(totals.ports, [&](const PortTotals& port) { return holds(port.path); });
  };
  if (totals.ports.size() > 1 && totals.total.left_out > Duration::zero())
    notes.emplace_back("The total lacks what is left out above.");
  if (any_port([](const analysis::Path& path) { return !path.included_in.empty(); }))
    notes.emplace_back("Rows named after a stack include the bytes of rows marked \"own\". The total has them once.");
  if (any_port([](const analysis::Path& path) { return path.trust.value_or(Trust::kConfirmed) != Trust::kConfirmed; }))
    notes.emplace_back("A count that is unconfirmed or doubted may be another port's. 'pciemon doctor' says more.");
  for (const PortTotals& port : totals.ports) {
    if (!port.path.why_no_figure.empty())
      notes.push_back(fmt::format("Port {} has no figure: {}.", port.path.port(), port.path.why_no_figure));
  }
  return notes;
}

std::string histogram_lines(const Row& row) {
  std::string text;
  for (const Direction direction : kDirections) {
    const std::vector<double> shares = row.directions.at(direction).shares_of_bands();
    if (shares.empty()) continue;
    text += fmt::format("{} {:5}", fit_name(direction == kToDevice ? row.name : "", kNameColumns),
                        direction == kToDevice ? "to" : "from");
    for (const double share : shares)
      text += fmt::format("{:>5}", share > 0 ? fmt::format("{:.0f}", 100 * share) : ".");
    text += "\n";
  }
  return text;
}

}  // namespace

std::string StatReport::header(const run::Tally& tally) {
  if (format != Format::kText) return format == Format::kCsv ? csv_header() : "";
  faults_in_header = fault_lines(tally.last(), tally.filter());
  return (simulated ? "All data is simulated.\n" : "") + faults_in_header + std::string(has_legend ? kLegend : "");
}

std::string StatReport::interval(const run::Totals& totals, Duration elapsed) const {
  if (format != Format::kText) return records(*this, totals, RecordType::kInterval, elapsed);
  constexpr std::string_view kRow = "{:>7} {} {:20} {:>10} {:>4} {:>10} {:>4}  {:10}{}";
  std::string text = line_of(
      fmt::format(kRow, "TIME", fit("NAME", kNameColumns), "PORT", "TO MB/s", "USE", "FROM MB/s", "USE", "LINK", ""));
  const auto add_row = [&](const TableRow& table_row) {
    const Row& row = table_row.row;
    const auto& [to, from] = row.directions;
    const auto use = [&](const Row::OneWay& way) { return row.address.empty() ? "" : percent(way.mean_utilization); };
    text += line_of(fmt::format(kRow, fmt::format("{:.1f}", to_seconds(elapsed)), fit_name(row.name, kNameColumns),
                                row.address, megabytes(to.mean_bytes_per_second), use(to),
                                megabytes(from.mean_bytes_per_second), use(from), table_row.link, table_row.mark));
  };
  const Table table = table_of(totals, device_rows);
  std::ranges::for_each(table.rows, add_row);
  if (totals.ports.size() > 1 && !has_one_interval) add_row({totals.total});
  return text + table.folded_line() + "\n";
}

std::string StatReport::summary(const run::Tally& tally) const {
  const run::Totals totals = tally.totals();
  if (format != Format::kText) return records(*this, totals, RecordType::kSummary, totals.time);
  const std::string faults = fault_lines(tally.last(), tally.filter());
  std::string text = faults != faults_in_header ? faults : "";
  text += summary_line({fmt::format("Summary of {:.2f} s", to_seconds(totals.time)), "PORT", "", "TOTAL MB",
                        "MEAN MB/s", "PEAK MB/s", "COVER"});
  const Table table = table_of(totals, device_rows);
  std::string histogram;
  for (const TableRow& row : table.rows) {
    if (!has_one_interval || totals.ports.size() == 1 || row.row.left_out > Duration::zero())
      text += summary_lines(row);
    histogram += histogram_lines(row.row);
  }
  if (totals.ports.size() > 1) text += summary_lines({totals.total});
  if (!has_one_interval) text += table.folded_line();
  for (const std::string& note : notes_on(totals)) text += note + "\n";
  if (!tally.last().rounding.empty()) text += tally.last().rounding + "\n";
  if (histogram.empty() || !has_histogram) return text;
  text +=
      fmt::format("\nPercent of the time in each band of USE. Each line adds up to 100, and a dot means never.\n{:>26}",
                  "band ends at");
  for (const double bound : kUtilizationBounds) text += fmt::format("{:>5}", percent(bound));
  return text + "\n" + histogram;
}

}  // namespace pciemon::views
