#include "views/status_json.h"

#include <fmt/format.h>

#include "host/error.h"
#include "model/json.h"
#include "record/path_json.h"

// nlohmann finds these conversions in the namespace of their types.
namespace pciemon::analysis {
namespace {

template <typename AnyRow, typename Visit>
void for_each_json_field_of_row(AnyRow& row, std::string_view rate_prefix, Visit visit) {
  visit("address", row.address);
  visit("name", row.name);
  visit("link", row.link);

  visit("faulty", row.is_faulty);
  visit("rank", row.rank);
  visit("holders", row.holders);
  visit("mark", row.mark);
  visit("notes", row.notes);
  for (const Direction direction : kDirections) {
    const std::string_view name = kDirectionNames.at(direction);
    visit(fmt::format("{}{}_bytes_per_second", rate_prefix, name), row.directions.at(direction).bytes_per_second);
    visit(fmt::format("{}_utilization", name), row.directions.at(direction).utilization);
    visit(fmt::format("{}_saturated", name), row.directions.at(direction).saturated);
  }
}

template <typename AnyPortStatus, typename Visit>
void for_each_json_field(AnyPortStatus& port, Visit visit) {
  visit("port", port.names.port);
  visit("name", port.names.name);
  visit("socket", port.names.socket);
  visit("devices", port.names.devices);
  visit("faults", port.faults);
  visit("capacity_bytes_per_second", port.capacity);
  visit("source", port.source);
  visit("trust", port.trust);
  visit("why_no_figure", port.why_no_figure);
  visit("included_in", port.included_in);
  // So the sum of the ports' plain rates has no byte twice.
  for_each_json_field_of_row(port, port.included_in.empty() ? "" : "own_", visit);
  visit("peer_to_device_bytes_per_second", port.directions[kToDevice].peer_bytes_per_second);
  visit("peer_from_device_bytes_per_second", port.directions[kFromDevice].peer_bytes_per_second);
  visit("coverage", port.coverage);
  visit("switch", port.has_switch);
  visit("cards", port.cards);
  visit("classes", port.names.classes);
  visit("device_rows", port.device_rows);
}

auto writer_to(nlohmann::json& json) {
  return [&json](const std::string& key, const auto& value) { json[key] = value; };
}

auto reader_of(const nlohmann::json& json) {
  return [&json](const std::string& key, auto& value) { json.at(key).get_to(value); };
}

}  // namespace

void to_json(nlohmann::json& json, const StatusRow& device) {
  for_each_json_field_of_row(device, "own_", writer_to(json));
}

void from_json(const nlohmann::json& json, StatusRow& device) {
  for_each_json_field_of_row(device, "own_", reader_of(json));
}

void to_json(nlohmann::json& json, const PortStatus& port) {
  json = {{"counted", port.source == FigureSource::kChannel},
          {"to_device_bytes_per_second", nullptr},
          {"from_device_bytes_per_second", nullptr}};
  for_each_json_field(port, writer_to(json));
}

void from_json(const nlohmann::json& json, PortStatus& port) { for_each_json_field(port, reader_of(json)); }

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Status, processor, host, simulated, trouble, counts_nothing_on_purpose,
                                   why_devices_are_forgotten, faults, wrong, all_clear, busiest, idle, ports)

}  // namespace pciemon::analysis

namespace pciemon::views {

std::string status_to_json(const analysis::Status& status) { return dump(nlohmann::json(status)); }

analysis::Status status_from_json(const std::string& text) {
  const auto make_printable = [](int /*depth*/, nlohmann::json::parse_event_t /*event*/, nlohmann::json& value) {
    if (value.is_string()) value = printable(value.get<std::string>());
    return true;
  };
  try {
    return nlohmann::json::parse(text, make_printable).get<analysis::Status>();
  } catch (const nlohmann::json::exception& error) {
    throw Error(printable(fmt::format("the answer is not the status of this release of pciemon: {}", error.what())));
  }
}

}  // namespace pciemon::views
