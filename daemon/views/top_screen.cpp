#include "views/top_screen.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "views/columns.h"

namespace pciemon::views {
namespace {

constexpr std::size_t kMostNotes = 4;

// What is left after the fixed columns goes to the name and the bars. A narrow terminal loses the port's address.
struct Widths {
  explicit Widths(std::size_t columns) {
    constexpr std::size_t kFixed = 2 * 10 + 10 + 5 + 1;
    port = columns >= 110 ? 21 : columns >= 76 ? 13 : 0;
    const std::size_t rest = columns - std::min(columns, kFixed + port);
    name = std::min<std::size_t>(rest, std::clamp<std::size_t>(rest * 9 / 20, 8, 32));
    bar = (rest - name) / 2;
  }

  std::size_t port;
  std::size_t name;
  std::size_t bar;
};

std::optional<double> rate_to_sort_by(const analysis::PortStatus& port, Direction direction) {
  if (port.source != FigureSource::kNone) return port.directions.at(direction).bytes_per_second;
  std::optional<double> sum;
  for (const analysis::DeviceStatus& device : port.device_rows) {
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
  if (choices.sort == "port" || choices.sort == "name") {
    std::ranges::stable_sort(ports, {}, [&](const analysis::PortStatus* port) {
      return choices.sort == "port" ? port->names.port : port->names.name;
    });
  } else {
    std::ranges::stable_sort(ports, std::ranges::greater(), figure);
  }
  std::stable_partition(ports.begin(), ports.end(), [&](const analysis::PortStatus* port) {
    return choices.sort == "port" && (!port->faults.empty() || port->trust == Trust::kDoubted);
  });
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
  line.push_back(
      {" " + fit(port.link + (port.faults.empty() ? "" : "!"), 9), port.faults.empty() ? Style::kPlain : Style::kBad});
  const bool is_sure = port.trust.value_or(Trust::kConfirmed) == Trust::kConfirmed;
  const std::string cover = port.source == FigureSource::kOwnCounts ? "own" : percent(port.coverage);
  line.push_back({fmt::format("{:>5}", cover + (is_sure ? "" : "?")), is_sure ? Style::kDim : Style::kWarning});
  return line;
}

Line device_line(const analysis::DeviceStatus& device, const Widths& widths, const std::string& mark) {
  const Style style = device.is_faulty ? Style::kBad : Style::kDim;
  Line line{{fit_name("  " + device.name, widths.name) + " ", style}};
  if (widths.port > 0) line.push_back({fit(device.address, widths.port - 1) + " ", Style::kDim});
  for (const analysis::DirectionStatus& load : device.directions) {
    line.push_back({fmt::format("{:>9} ", megabytes(load.bytes_per_second)), style});
    add_bar(line, load, widths.bar);
  }
  line.push_back({fmt::format("{:>15}", mark), Style::kDim});
  return line;
}

bool is_idle(const PerDirection<analysis::DirectionStatus>& directions) {
  return std::max(directions[kToDevice].bytes_per_second, directions[kFromDevice].bytes_per_second) <
         kIdleBytesPerSecond;
}

// Where `is_crowded`, busy devices make way for the GPUs too.
std::vector<Line> table_of(const std::vector<const analysis::PortStatus*>& ports, const Widths& widths,
                           DeviceRows which, bool is_crowded) {
  std::vector<Line> table;
  std::size_t folded = 0;
  for (const analysis::PortStatus* port : ports) {
    const bool is_on_chip = port->link.empty() && port->device_rows.empty();
    if (which != DeviceRows::kAll && is_on_chip && is_idle(port->directions) && port->faults.empty()) {
      ++folded;
      continue;
    }
    table.push_back(port_line(*port, widths));
    const auto& [to, from] = port->directions;
    if (to.peer_bytes_per_second > 0 || from.peer_bytes_per_second > 0)
      table.push_back(
          device_line({"", "of it, peer traffic", {{{to.peer_bytes_per_second}, {from.peer_bytes_per_second}}}}, widths,
                      "through the CPU"));
    const bool is_alone = port->device_rows.size() == 1 && port->source != FigureSource::kNone;
    if (which == DeviceRows::kNone ||
        (is_alone && (port->source == FigureSource::kOwnCounts || which != DeviceRows::kAll)))
      continue;
    for (const analysis::DeviceStatus& device : port->device_rows) {
      if (which == DeviceRows::kBusyOnes && !device.is_gpu && !device.is_faulty &&
          (is_crowded || is_idle(device.directions))) {
        ++folded;
      } else {
        table.push_back(
            device_line(device, widths, device.directions[kToDevice].bytes_per_second ? "own count" : "no own count"));
      }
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
  for (std::size_t at = 0; at < status.trouble.size(); at += std::max<std::size_t>(columns, 1)) {
    notes.push_back(whole(status.trouble.substr(at, columns), Style::kBad));
  }
  if (ports.empty() && !status.ports.empty())
    notes.push_back(whole("No port matches; 'pciemon topology' lists them.", Style::kWarning));
  if (std::ranges::count(ports, Trust::kDoubted, &analysis::PortStatus::trust) > 0) {
    notes.push_back(
        whole("? The CPU's counts for this port are doubted, and withdrawn: see 'pciemon doctor'.", Style::kWarning));
  } else if (std::ranges::count(ports, Trust::kUnconfirmed, &analysis::PortStatus::trust) > 0) {
    notes.push_back(
        whole("? No measurement confirms that these counts are this port's: see 'pciemon doctor'.", Style::kWarning));
  }
  for (const analysis::PortStatus* port : ports) {
    for (const auto& fault : port->faults) notes.push_back(whole("! " + fault, Style::kBad));
  }
  notes.resize(std::min({notes.size(), kMostNotes, rows / 4}));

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
