#include "views/top_screen.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace pciemon::views {
namespace {

constexpr std::size_t kMostNotes = 4;

// What is left after the fixed columns goes to the name and the bars. A narrow terminal loses the port's address.
struct Widths {
  explicit Widths(std::size_t columns) : all(columns) {
    constexpr std::size_t kFixed = 2 * 10 + 10 + 5 + 1;
    port = columns >= 110 ? 21 : columns >= 76 ? 13 : 0;
    const std::size_t rest = columns - std::min(columns, kFixed + port);
    name = std::min<std::size_t>(rest, std::clamp<std::size_t>(rest * 9 / 20, 8, 32));
    bar = (rest - name) / 2;
  }

  std::size_t all;
  std::size_t port;
  std::size_t name;
  std::size_t bar;
};

std::optional<double> rate_to_sort_by(const analysis::PortStatus& port, Direction direction) {
  if (port.source != FigureSource::kNone) return port.directions.at(direction).bytes_per_second;
  std::optional<double> sum;
  for (const analysis::StatusRow& device : port.device_rows) {
    if (const auto rate = device.directions.at(direction).bytes_per_second) sum = sum.value_or(0) + *rate;
  }
  return sum;
}

std::vector<const analysis::PortStatus*> choose_ports(const analysis::Status& status, const TopChoices& choices) {
  std::vector<const analysis::PortStatus*> ports;
  for (const analysis::PortStatus& port : status.ports) {
    const std::string text =
        to_lower(fmt::format("{} {} {}", port.names.port, port.names.name, join(port.names.devices, " ")));
    if (choices.filter.matches(port.names) && text.find(to_lower(choices.search)) != std::string::npos)
      ports.push_back(&port);
  }
  const auto figure = [&](const analysis::PortStatus* port) {
    if (choices.sort == "use")
      return std::max(port->directions[kToDevice].utilization, port->directions[kFromDevice].utilization);
    return rate_to_sort_by(*port, choices.sort == "to" ? kToDevice : kFromDevice);
  };
  // The status has them in the order of their ports, with the faulty ones first.
  if (choices.sort == "name") {
    std::ranges::stable_sort(ports, {}, &analysis::PortStatus::name);
  } else if (choices.sort != "port") {
    std::ranges::stable_sort(ports, std::ranges::greater(), figure);
  }
  return ports;
}

void add_bar(Line& line, const analysis::DirectionStatus& load, std::size_t width) {
  const auto share = load.utilization;
  if (!share || width < 3) return line.push_back({std::string(width, ' ')});
  const std::size_t inside = width - 2;
  const auto filled = static_cast<std::size_t>(std::ceil(*share * static_cast<double>(inside) - 0.05));
  line.push_back({"[", Style::kDim});
  line.push_back(
      {std::string(filled, '|') + std::string(inside - filled, ' '), load.saturated ? Style::kWarning : Style::kGood});
  line.push_back({"]", Style::kDim});
}

Line port_line(const analysis::PortStatus& port, const Widths& widths) {
  Line line{{fit_name(port.names.name, widths.name) + " "}};
  if (widths.port > 0) line.push_back({fit_name(port.names.port, widths.port - 1) + " ", Style::kDim});
  for (const Direction direction : kDirections) {
    line.push_back({fmt::format("{:>9} ", megabytes(port.directions.at(direction).bytes_per_second))});
    add_bar(line, port.directions.at(direction), widths.bar);
  }
  line.push_back({" " + fit(port.link + (port.is_faulty ? "!" : ""), 9), port.is_faulty ? Style::kBad : Style::kPlain});
  const bool is_sure = port.trust.value_or(Trust::kConfirmed) == Trust::kConfirmed;
  const std::string cover = port.source == FigureSource::kOwnCounts ? "own" : percent(port.coverage);
  line.push_back({fmt::format("{:>5}", cover + (is_sure ? "" : "?")), is_sure ? Style::kDim : Style::kWarning});
  return line;
}

Line device_line(const analysis::StatusRow& device, const Widths& widths) {
  const Style style = device.is_faulty ? Style::kBad : Style::kDim;
  Line line{{fit_name("  " + device.name, widths.name) + " ", style}};
  if (widths.port > 0) line.push_back({fit(device.address, widths.port - 1) + " ", Style::kDim});
  for (const analysis::DirectionStatus& load : device.directions) {
    line.push_back({fmt::format("{:>9} ", megabytes(load.bytes_per_second)), style});
    add_bar(line, load, widths.bar);
  }
  const std::string link = device.link.empty() ? "" : " " + fit(device.link + (device.is_faulty ? "!" : ""), 9);
  line.push_back({link, style});
  line.push_back({fmt::format("{:>{}}", link.empty() || device.mark.size() < 5 ? device.mark : "-", 15 - link.size()),
                  Style::kDim});
  return line;
}

std::vector<Line> table_of(const std::vector<const analysis::PortStatus*>& ports, const Widths& widths,
                           DeviceRows which, bool is_crowded) {
  std::vector<Line> table;
  std::size_t folded = 0;
  for (const analysis::PortStatus* port : ports) {
    for (const analysis::StatusRow* row : rows_of(*port, which, folded, is_crowded)) {
      table.push_back(row == port ? port_line(*port, widths) : device_line(*row, widths));
      if (!row->holders.empty() && !is_crowded)
        table.push_back({{fit("    held by " + row->holders, widths.all), Style::kDim}});
      const auto& [to, from] = row->directions;
      if (!(to.peer_bytes_per_second > 0 || from.peer_bytes_per_second > 0)) continue;
      table.push_back(device_line({.name = "of it, peer traffic",
                                   .mark = "through the CPU",
                                   .directions = {{{to.peer_bytes_per_second}, {from.peer_bytes_per_second}}}},
                                  widths));
    }
  }
  if (folded > 0) table.push_back({{fmt::format("{} more: press d", folded), Style::kDim}});
  return table;
}

std::string footer(const TopChoices& choices, std::size_t first, std::size_t shown, std::size_t all) {
  if (choices.typing) return fmt::format("Filter: {}_", choices.search);
  return fmt::format("q quit   d devices   s sort: {}   / filter{}{}", choices.sort,
                     choices.search.empty() ? "" : ": " + choices.search,
                     shown < all ? fmt::format("   arrows scroll: {}-{} of {}", first + 1, first + shown, all) : "");
}

}  // namespace

std::vector<Line> lay_out_top(const analysis::Status& status, std::string_view source, TopChoices& choices,
                              std::size_t columns, std::size_t rows) {
  const auto whole = [&](const std::string& text, Style style) { return Line{{fit(text, columns), style}}; };
  const Widths widths(columns);
  const auto ports = choose_ports(status, choices);
  std::vector<Line> lines{
      whole(fmt::format("pciemon  {}{}  {}", status.simulated ? "SIMULATED " : "", status.processor, source),
            status.simulated ? Style::kWarning : Style::kPlain)};

  std::vector<Line> notes;
  if (ports.empty() && !status.ports.empty())
    notes.push_back(whole("No port matches; 'pciemon topology' lists them.", Style::kWarning));
  for (const std::string& wrong : status.wrong) notes.push_back(whole("! " + wrong, Style::kBad));
  for (std::size_t at = 0; at < status.trouble.size(); at += std::max<std::size_t>(columns, 1))
    notes.push_back(whole(status.trouble.substr(at, columns), Style::kWarning));
  if (std::ranges::count(ports, Trust::kUnconfirmed, &analysis::PortStatus::trust) > 0)
    notes.push_back(
        whole("? No measurement confirms that these counts are this port's: see 'pciemon doctor'.", Style::kWarning));
  for (const analysis::PortStatus* port : ports) {
    if (port->source == FigureSource::kChannel && port->link.empty() && !port->notes.empty())
      notes.push_back(whole(port->name + ": " + port->notes.back(), Style::kDim));
  }
  if (!status.all_clear.empty()) notes.push_back(whole(status.all_clear + ".", Style::kDim));
  notes.resize(std::min(notes.size(), kMostNotes));
  if (!status.busiest.empty()) notes.push_back(whole("Busiest: " + status.busiest, Style::kPlain));
  if (!status.idle.empty()) notes.push_back(whole("Idle: " + status.idle, Style::kPlain));
  notes.resize(std::min(notes.size(), rows / 4));
  lines.insert(lines.end(), notes.begin(), notes.end());
  lines.push_back(whole("TO the device: disk write, NIC transmit. FROM it: disk read, NIC receive.", Style::kDim));
  lines.push_back(whole(fmt::format("{}{}{:>9} {}{:>9} {} LINK     COVER", fit("NAME", widths.name + 1),
                                    fit(widths.port > 0 ? "PORT" : "", widths.port), "TO MB/s", fit("", widths.bar),
                                    "FROM MB/s", fit("", widths.bar)),
                        Style::kHeading));

  const std::size_t room = rows - std::min(rows, lines.size() + 1);
  const bool shows_one_port = ports.size() == 1 && choices.device_rows == DeviceRows::kBusyOnes;
  const DeviceRows which = shows_one_port ? DeviceRows::kAll : choices.device_rows;
  std::vector<Line> table = table_of(ports, widths, which, false);
  if (table.size() > room) table = table_of(ports, widths, which, true);
  const std::size_t shown = std::min(table.size(), room);
  choices.scroll = std::min(choices.scroll, table.size() - shown);
  for (std::size_t i = 0; i < shown; ++i) lines.push_back(table[choices.scroll + i]);
  lines.resize(rows - std::min<std::size_t>(rows, 1));
  lines.push_back(whole(footer(choices, choices.scroll, shown, table.size()), Style::kHeading));
  return lines;
}

}  // namespace pciemon::views
