#include "views/stat_records.h"

#include <fmt/format.h>

#include <cmath>

#include "host/text.h"
#include "model/json.h"

namespace pciemon::views {
namespace {

Json whole(std::optional<double> value) { return value ? Json(std::llround(*value)) : Json(); }

void add_own_counts(const run::Row& own, Json& fields) {
  for (const Direction direction : kDirections) {
    const run::Row::OneWay& way = own.directions.at(direction);
    fields[fmt::format("own_{}_bytes", kDirectionNames.at(direction))] = whole(way.bytes);
    fields[fmt::format("own_{}_bytes_per_second", kDirectionNames.at(direction))] = whole(way.mean_bytes_per_second);
  }
}

// In the order of the CSV columns. Programs count on their places, so new ones go to the end.
Json fields_of(const run::PortTotals& port, RecordType type, Duration elapsed, bool simulated) {
  const auto rounded = [](double value) { return std::round(value * 1000) / 1000; };
  const bool is_summary = type == RecordType::kSummary;
  const analysis::Path& path = port.path;
  Json fields{{"type", is_summary ? "summary" : "interval"},
              {"elapsed_seconds", rounded(to_seconds(elapsed))},
              {"seconds", rounded(to_seconds(port.time))},
              {"left_out_seconds", rounded(to_seconds(port.left_out()))},
              {"port", path.port()},
              {"name", path.name()},
              {"socket", path.names.socket},
              {"simulated", simulated},
              {"coverage", path.source == FigureSource::kChannel ? Json(rounded(port.coverage.value_or(0))) : Json()},
              {"capacity_bytes_per_second", whole(path.capacity)}};
  const auto add_flows = [&](std::initializer_list<Flow> flows) {
    for (const Flow flow : flows) fields[fmt::format("{}_bytes", kFlowNames.at(flow))] = whole(port.flows.at(flow));
  };
  add_flows({kDmaRead, kDmaWrite, kMmioRead, kMmioWrite, kPeerRead, kPeerWrite});
  for (const Direction direction : kDirections) {
    const auto name = kDirectionNames.at(direction);
    const run::Row::OneWay& way = port.figure.directions.at(direction);
    // The sum of this column has no byte twice.
    fields[fmt::format("{}_bytes_per_second", name)] =
        path.included_in.empty() ? whole(way.mean_bytes_per_second) : Json();
    fields[fmt::format("{}_peak_bytes_per_second", name)] = is_summary ? whole(way.peak_bytes_per_second) : Json();
  }
  for (const Direction direction : kDirections) {
    for (std::size_t i = 0; i < kUtilizationBounds.size(); ++i) {
      fields[fmt::format("{}_samples_to_{:.0f}_percent", kDirectionNames.at(direction),
                         100 * kUtilizationBounds.at(i))] =
          is_summary && path.capacity ? whole(port.figure.directions.at(direction).bands.at(i)) : Json();
    }
  }
  add_flows({kReadByPeer, kWrittenByPeer});
  add_own_counts(port.own, fields);
  fields["link"] = path.link;
  fields["faults"] = join(path.link_fault_texts(), ". ");
  fields["source"] = path.source;
  fields["trust"] = path.trust;
  fields["included_in"] = path.included_in.empty() ? Json() : Json(path.included_in);
  return fields;
}

Json without_nulls(const Json& fields) {
  Json present;
  for (const auto& [key, value] : fields.items()) {
    if (!value.is_null()) present[key] = value;
  }
  return present;
}

Json fields_of(const run::Row& device) {
  Json fields{{"address", device.address}, {"name", device.name}};
  add_own_counts(device, fields);
  for (const Direction direction : kDirections) {
    fields[fmt::format("own_{}_peak_bytes_per_second", kDirectionNames.at(direction))] =
        whole(device.directions.at(direction).peak_bytes_per_second);
  }
  if (device.left_out > Duration::zero()) fields["left_out_seconds"] = to_seconds(device.left_out);
  return without_nulls(fields);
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

std::string csv_header() {
  std::vector<std::string> names;
  const Json fields = fields_of({}, RecordType::kInterval, {}, false);
  for (const auto& field : fields.items()) names.push_back(field.key());
  return join(names, ",") + "\n";
}

std::string records(const StatReport& report, const run::Totals& totals, RecordType type, Duration elapsed) {
  std::string text;
  for (const run::PortTotals& port : totals.ports) {
    Json fields = fields_of(port, type, elapsed, report.simulated);
    if (report.format == Format::kJson) {
      for (const run::Row& device : port.devices) fields["devices"].push_back(fields_of(device));
      text += dump(without_nulls(fields));
      continue;
    }
    std::vector<std::string> cells;
    for (const Json& value : fields)
      cells.push_back(value.is_string() ? csv_text(value.get<std::string>()) : value.is_null() ? "" : value.dump());
    text += join(cells, ",") + "\n";
  }
  return text;
}

}  // namespace pciemon::views
