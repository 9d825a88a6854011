#include "views/stat_report.h"

#include <fmt/format.h>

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

struct Table {
  std::vector<TableRow> rows;
  std::size_t folded = 0;

  [[nodiscard]] std::string folded_line() const {
    return folded > 0 ? fmt::format("{} more, idle or without a figure: see --all\n", folded) : "";
  }
};

void add_rows(const analysis::PortStatus& status, const PortTotals& port, DeviceRows which, Table& table) {
  const auto add_below = [&](Row row, const std::string& link, const std::string& mark) {
    row.name.insert(0, "  ");
    table.rows.push_back({row, link, mark});
  };
  // A row that is idle on the whole is still shown for a burst, or for time that is left out.
  const auto tells_more = [](const Row& row) {
    return row.left_out > Duration::zero() ||
           std::ranges::max(row.directions, {}, &Row::OneWay::peak_bytes_per_second).peak_bytes_per_second > 1e6;
  };
  if (which == DeviceRows::kBusyOnes && status.rank == analysis::StatusRow::kIdle && tells_more(port.figure))
    which = DeviceRows::kAll;
  for (const analysis::StatusRow* row : rows_of(status, which, table.folded)) {
    const std::string link = row->link + (row->is_faulty ? "!" : "");
    if (row != &status) {
      add_below(*std::ranges::find(port.devices, row->address, &Row::address), link, row->mark);
      continue;
    }
    table.rows.push_back({port.figure, link, row->mark, port.coverage});
    if (port.peer.has_figure()) add_below(port.peer, "", "through the CPU");
    for (const Row& card : port.cards) {
      const analysis::Hop& hop = *std::ranges::find(port.path.hops, card.address, &analysis::Hop::address);
      if (which != DeviceRows::kNone && port.path.devices_on(hop) > 1 && tells_more(card))
        add_below(card, hop.mode, "own");
    }
  }
}

// A port that is shown alone has all its cards.
Table table_of(const analysis::Status& status, const run::Totals& totals, DeviceRows which) {
  if (totals.ports.size() == 1 && which == DeviceRows::kBusyOnes) which = DeviceRows::kAll;
  Table table;
  for (const analysis::PortStatus& of_port : status.ports) {
    const auto port =
        std::ranges::find(totals.ports, of_port.address, [](const PortTotals& each) { return each.path.port(); });
    if (port != totals.ports.end()) add_rows(of_port, *port, which, table);
  }
  return table;
}

std::string fault_lines(const analysis::Status& status) {
  std::string text;
  for (std::size_t i = 0; i < status.wrong.size(); ++i)
    text += (i < status.faults.size() ? "FAULT: " : "DOUBT: ") + status.wrong[i] + "\n";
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

std::vector<std::string> notes_on(const analysis::Status& status, const run::Totals& totals) {
  std::vector<std::string> notes = host_lines(totals.host);
  if (!status.idle.empty()) notes.insert(notes.begin(), "Idle: " + status.idle);
  if (!status.busiest.empty() && totals.ports.size() > 1) notes.insert(notes.begin(), "Busiest: " + status.busiest);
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
  faults_in_header = fault_lines(tally.status_of({}));
  return (simulated ? "All data is simulated.\n" : "") + faults_in_header + std::string(has_legend ? kLegend : "");
}

std::string StatReport::interval(const run::Totals& totals, const run::Tally& tally) const {
  const Duration elapsed = tally.elapsed();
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
  const Table table = table_of(tally.status_of(totals), totals, device_rows);
  std::ranges::for_each(table.rows, add_row);
  if (totals.ports.size() > 1 && !has_one_interval) add_row({totals.total});
  return text + table.folded_line() + "\n";
}

std::string StatReport::summary(const run::Tally& tally) const {
  const run::Totals totals = tally.totals();
  if (format != Format::kText) return records(*this, totals, RecordType::kSummary, totals.time);
  const analysis::Status status = tally.status_of(totals);
  const std::string faults = fault_lines(status);
  std::string text = faults != faults_in_header ? faults : "";
  text += summary_line({fmt::format("Summary of {:.2f} s", to_seconds(totals.time)), "PORT", "", "TOTAL MB",
                        "MEAN MB/s", "PEAK MB/s", "COVER"});
  const Table table = table_of(status, totals, device_rows);
  std::string histogram;
  for (const TableRow& row : table.rows) {
    if (!has_one_interval || totals.ports.size() == 1 || row.row.left_out > Duration::zero())
      text += summary_lines(row);
    histogram += histogram_lines(row.row);
  }
  if (totals.ports.size() > 1) text += summary_lines({totals.total});
  if (!has_one_interval) text += table.folded_line();
  for (const std::string& note : notes_on(status, totals)) text += note + "\n";
  if (totals.total.left_out > Duration::zero() && !tally.last().trouble.empty())
    text += "Not counted by the CPU: " + tally.last().trouble + "\n";
  if (!tally.last().rounding.empty()) text += tally.last().rounding + "\n";
  if (histogram.empty() || !has_histogram) return text;
  text +=
      fmt::format("\nPercent of the time in each band of USE. Each line adds up to 100, and a dot means never.\n{:>26}",
                  "band ends at");
  for (const double bound : kUtilizationBounds) text += fmt::format("{:>5}", percent(bound));
  return text + "\n" + histogram;
}

}  // namespace pciemon::views
