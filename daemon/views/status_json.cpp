#include "views/status_json.h"

#include <fmt/core.h>

#include "host/error.h"
#include "host/json.h"

// nlohmann finds these conversions in the namespace of their types.
namespace pciemon::analysis {
namespace {

template <typename AnyPortStatus, typename Visit>
void for_each_json_field(AnyPortStatus& port, Visit visit) {
  visit("port", port.port);
  visit("name", port.name);
  visit("socket", port.socket);
  visit("devices", port.devices);
  visit("link", port.link);
  visit("faults", port.faults);
  visit("capacity_bytes_per_second", port.capacity);
  for (const Direction direction : kDirections) {
    const std::string prefix(kDirectionNames.at(direction));
    visit(prefix + "_bytes_per_second", port.directions.at(direction).bytes_per_second);
    visit(prefix + "_utilization", port.directions.at(direction).utilization);
    visit(prefix + "_saturated", port.directions.at(direction).saturated);
  }
  visit("coverage", port.coverage);
}

}  // namespace

void to_json(nlohmann::json& json, const PortStatus& port) {
  for_each_json_field(port, [&](const std::string& key, const auto& value) { json[key] = value; });
}

// An older daemon sends fewer fields.
void from_json(const nlohmann::json& json, PortStatus& port) {
  for_each_json_field(port, [&](const std::string& key, auto& value) {
    if (json.contains(key)) json.at(key).get_to(value);
  });
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Status, processor, simulated, trouble, ports)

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
    throw Error(printable(fmt::format("the answer is not pciemon's status: {}", error.what())));
  }
}

}  // namespace pciemon::views
