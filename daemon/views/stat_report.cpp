#include "views/stat_report.h"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "host/json.h"
#include "views/columns.h"
#include "views/host_lines.h"

namespace pciemon::views {
namespace {

constexpr std::size_t kNameColumns = 16;
constexpr std::string_view kSummaryRow = "{} {:20} {:5}{:>11}{:>10}{:>10}{}\n";
constexpr std::string_view kLegend =
    "TO is data that goes to the device (disk write, NIC transmit). FROM is data that comes from it.\n"
    "USE is that rate as a share of the link's capacity. TIME is in seconds since the start.\n"
    "A row marked \"own\" is one device, by its driver's own count. A ! marks a fault, which the summary names.\n\n";

std::optional<double> mean_rate(const analysis::PortSummary& port, Direction direction) {
  return port.directions.at(direction).mean_bytes_per_second;
}

Json whole(std::optional<double> value) { return value ? Json(std::llround(*value)) : Json(); }

// The fields of a row, in the order of the CSV columns.
Json record(const analysis::PortSummary& port, bool is_summary, Duration elapsed, bool simulated) {
  const auto rounded = [](double value) { return std::round(value * 1000) / 1000; };
  Json row{{"type", is_summary ? "summary" : "interval"},
           {"elapsed_seconds", rounded(to_seconds(elapsed))},
           {"seconds", rounded(to_seconds(port.time))},
           {"left_out_seconds", rounded(to_seconds(port.left_out))},
           {"port", port.port.port},
           {"name", port.port.name},
           {"socket", port.port.socket},
           {"simulated", simulated},
           {"coverage", port.port.is_counted ? Json(rounded(port.coverage())) : Json()},
           {"capacity_bytes_per_second", whole(port.port.capacity)}};
  const auto add_flows = [&](std::initializer_list<Flow> flows) {
    for (const Flow flow : flows) {
      const auto& moved = port.flows.at(flow);
      row[fmt::format("{}_bytes", kFlowNames.at(flow))] = moved ? whole(moved->amount) : Json();
    }
  };
  add_flows({kDmaRead, kDmaWrite, kMmioRead, kMmioWrite, kPeerRead, kPeerWrite});
  for (const Direction direction : kDirections) {
    const auto name = kDirectionNames.at(direction);
    row[fmt::format("{}_bytes_per_second", name)] = whole(mean_rate(port, direction));
    row[fmt::format("{}_peak_bytes_per_second", name)] =
        whole(is_summary ? port.directions.at(direction).peak_bytes_per_second : std::nullopt);
  }
  for (const Direction direction : kDirections) {
    for (std::size_t i = 0; i < kUtilizationBounds.size(); ++i) {
      row[fmt::format("{}_samples_to_{:.0f}_percent", kDirectionNames.at(direction), 100 * kUtilizationBounds.at(i))] =
          is_summary && port.port.capacity ? Json(port.directions.at(direction).samples.at(i)) : Json();
    }
  }
  add_flows({kReadByPeer, kWrittenByPeer});  // programs count on the places of the columns before these
  for (const Direction direction : kDirections) {
    row[fmt::format("own_{}_bytes", kDirectionNames.at(direction))] = whole(port.own_bytes(direction));
    row[fmt::format("own_{}_bytes_per_second", kDirectionNames.at(direction))] =
        whole(port.own_bytes_per_second(direction));
  }
  row["link"] = port.port.link;
  row["faults"] = join(port.port.faults, ". ");
  return row;
}

std::optional<Progress> own_progress_of(const analysis::PortSummary& port, const analysis::DeviceStatus& device,
                                        Direction direction) {
  const auto moved = port.own.find(device.address);
  return moved != port.own.end() ? std::optional(moved->second.at(direction)) : std::nullopt;
}

Json device_records(const analysis::PortSummary& port) {
  Json devices = Json::array();
  for (const analysis::DeviceStatus& device : port.port.device_rows) {
    Json entry{{"address", device.address}, {"name", device.name}};
    for (const Direction direction : kDirections) {
      const auto moved = own_progress_of(port, device, direction);
      if (!moved) continue;
      entry[fmt::format("own_{}_bytes", kDirectionNames.at(direction))] = whole(moved->amount);
      entry[fmt::format("own_{}_bytes_per_second", kDirectionNames.at(direction))] = whole(moved->rate());
    }
    devices.push_back(entry);
  }
  return devices;
}

std::string records(const StatReport& report, const std::vector<analysis::PortSummary>& ports, bool is_summary,
                    Duration elapsed) {
  std::string text;
  for (const analysis::PortSummary& port : ports) {
    Json row = record(port, is_summary, elapsed, report.simulated);
    std::vector<std::string> cells;
    Json present;
    for (const auto& [key, value] : row.items()) {
      cells.push_back(value.is_string() ? csv_text(value.get<std::string>()) : value.is_null() ? "" : value.dump());
      if (!value.is_null()) present[key] = value;
    }
    if (!port.own.empty()) present["devices"] = device_records(port);
    text += report.format == Format::kCsv ? join(cells, ",") + "\n" : dump(present);
  }
  return text;
}

std::string own_rate_text(const analysis::PortSummary& port, const analysis::DeviceStatus& device,
                          Direction direction) {
  const auto moved = own_progress_of(port, device, direction);
  return megabytes(moved ? std::optional(moved->rate()) : std::nullopt);
}

std::string device_name_text(const analysis::PortSummary& port, const analysis::DeviceStatus& device) {
  return fit((port.port.is_told_by_device_row() ? "" : "  ") + device.name, kNameColumns);
}

std::string port_summary_rows(const analysis::PortSummary& port) {
  std::string text;
  for (const Direction direction : kDirections) {
    const bool first = direction == kToDevice;
    const analysis::PortSummary::OneWay& way = port.directions.at(direction);
    const auto coverage = port.port.is_counted ? std::optional(port.coverage()) : std::nullopt;
    text += fmt::format(kSummaryRow, fit(first ? port.port.name : "", kNameColumns), first ? port.port.port : "",
                        first ? "to" : "from", megabytes(way.bytes), megabytes(mean_rate(port, direction)),
                        megabytes(way.peak_bytes_per_second), first ? fmt::format("{:>6}", percent(coverage)) : "");
  }
  if (port.left_out > Duration::zero())
    text += fmt::format("  {:.1f} s were not counted, and are left out of its totals and means.\n",
                        to_seconds(port.left_out));
  return text;
}

std::string device_summary_rows(const analysis::PortSummary& port, const analysis::DeviceStatus& device) {
  std::string text;
  for (const Direction direction : kDirections) {
    const bool first = direction == kToDevice;
    const auto moved = own_progress_of(port, device, direction);
    text += fmt::format(kSummaryRow, first ? device_name_text(port, device) : fit("", kNameColumns),
                        first ? device.address : "", first ? "to" : "from",
                        megabytes(moved ? std::optional(moved->amount) : std::nullopt),
                        own_rate_text(port, device, direction), "-", first && moved ? "   own" : "");
  }
  return text;
}

std::string total_summary_rows(const analysis::TrafficTotal& total) {
  std::string text;
  for (const Direction direction : kDirections) {
    const bool first = direction == kToDevice;
    text += fmt::format(kSummaryRow, fit(first ? "total" : "", kNameColumns), "", first ? "to" : "from",
                        megabytes(total.bytes.at(direction)), megabytes(total.bytes_per_second.at(direction)), "-", "");
  }
  return text;
}

std::string link_cell(const analysis::PortStatus& port) {
  return port.link.empty() ? "" : "  " + port.link + (port.faults.empty() ? "" : "!");
}

std::string faults_and_host(const analysis::Tally& tally, const std::vector<analysis::PortSummary>& ports) {
  std::vector<std::string> lines = host_lines(tally.host_totals());
  for (const analysis::PortSummary& port : ports) {
    for (const std::string& fault : port.port.faults) lines.push_back("FAULT: " + fault);
  }
  for (const std::string& missing : tally.last().missing_devices) lines.push_back("FAULT: " + missing);
  return lines.empty() ? "" : "\n" + join(lines, "\n") + "\n";
}

std::string histogram_line(const analysis::PortSummary& port, Direction direction) {
  const auto& samples = port.directions.at(direction).samples;
  const auto all = static_cast<double>(std::reduce(samples.begin(), samples.end()));
  if (all == 0) return {};
  std::string line = fmt::format("{} {:5}", fit(direction == kToDevice ? port.port.name : "", kNameColumns),
                                 direction == kToDevice ? "to" : "from");
  for (const std::uint64_t count : samples)
    line += fmt::format("{:>5}", count > 0 ? fmt::format("{:.0f}", 100 * static_cast<double>(count) / all) : ".");
  return line + "\n";
}

}  // namespace

std::string csv_text(std::string_view text) {
  const bool formula =
      !trim(text).empty() && std::string_view("=+-@").find(trim(text).front()) != std::string_view::npos;
  std::string cell = formula ? "'" : "";
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  // Some locales split at semicolons.
  return cell.find_first_of("\",;") == std::string::npos ? cell : '"' + cell + '"';
}

std::string StatReport::header() const {
  if (format == Format::kText) return (simulated ? "All data is simulated.\n" : "") + std::string(kLegend);
  if (format == Format::kJson) return {};
  std::vector<std::string> names;
  const Json row = record({.time = Duration(1)}, false, {}, false);
  for (const auto& field : row.items()) names.push_back(field.key());
  return join(names, ",") + "\n";
}

std::string StatReport::interval(const std::vector<analysis::PortSummary>& ports, Duration elapsed) const {
  if (format != Format::kText) return records(*this, ports, false, elapsed);
  constexpr std::string_view kRow = "{:>7} {} {:20} {:>10} {:>4} {:>10} {:>4}{}\n";
  std::string text =
      fmt::format(kRow, "TIME", fit("NAME", kNameColumns), "PORT", "TO MB/s", "USE", "FROM MB/s", "USE", "  LINK");
  for (const analysis::PortSummary& port : ports) {
    const auto& [to, from] = port.directions;
    const std::string time = fmt::format("{:.1f}", to_seconds(elapsed));
    if (!port.port.is_told_by_device_row()) {
      text += fmt::format(kRow, time, fit(port.port.name, kNameColumns), port.port.port,
                          megabytes(to.mean_bytes_per_second), percent(to.mean_utilization),
                          megabytes(from.mean_bytes_per_second), percent(from.mean_utilization), link_cell(port.port));
    }
    for (const analysis::DeviceStatus& device : port.port.device_rows) {
      const std::string_view mark = port.own.contains(device.address) ? "own" : "-";
      text += fmt::format(kRow, time, device_name_text(port, device), device.address,
                          own_rate_text(port, device, kToDevice), mark, own_rate_text(port, device, kFromDevice), mark,
                          port.port.is_told_by_device_row() ? link_cell(port.port) : "");
    }
  }
  if (ports.size() > 1) {
    const auto [to, from] = total_of(ports).bytes_per_second;
    text += fmt::format("{:>7.1f} {} {:20} {:>10} {:>15}\n", to_seconds(elapsed), fit("total", kNameColumns), "",
                        megabytes(to), megabytes(from));
  }
  return text + "\n";
}

std::string StatReport::summary(const analysis::Tally& tally) const {
  const std::vector<analysis::PortSummary> ports = tally.totals();
  const Duration elapsed = tally.elapsed();
  if (format != Format::kText) return records(*this, ports, true, elapsed);
  std::string text = fmt::format(
      "Summary of {:.2f} s. PEAK is the rate of the busiest fraction of a second, so it can exceed every row.\n"
      "COVER is the share of the time that was measured. Ports that share counters stay below 100 %, and the rest is "
      "estimated.\n",
      to_seconds(elapsed));
  text +=
      fmt::format(kSummaryRow, fit("NAME", kNameColumns), "PORT", "", "TOTAL MB", "MEAN MB/s", "PEAK MB/s", " COVER");
  std::string histogram;
  for (const analysis::PortSummary& port : ports) {
    if (!port.port.is_told_by_device_row()) text += port_summary_rows(port);
    for (const analysis::DeviceStatus& device : port.port.device_rows) text += device_summary_rows(port, device);
    for (const Direction direction : kDirections) histogram += histogram_line(port, direction);
  }
  if (ports.size() > 1) text += total_summary_rows(total_of(ports));
  text += faults_and_host(tally, ports);
  if (histogram.empty()) return text;
  text +=
      fmt::format("\nPercent of the time in each band of USE. Each line adds up to 100, and a dot means never.\n{:>22}",
                  "band ends at");
  for (const double bound : kUtilizationBounds) text += fmt::format("{:>5}", percent(bound));
  return text + "\n" + histogram;
}

}  // namespace pciemon::views
