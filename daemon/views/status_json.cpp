#include "views/status_json.h"

#include <fmt/format.h>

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
  visit("counted", port.is_counted);
  visit("classes", port.classes);
  visit("device_rows", port.device_rows);
}

std::string own_rate_key(Direction direction) {
  return fmt::format("own_{}_bytes_per_second", kDirectionNames.at(direction));
}

}  // namespace

void to_json(nlohmann::json& json, const DeviceStatus& device) {
  json = {{"address", device.address}, {"name", device.name}, {"faulty", device.is_faulty}};
  for (const Direction direction : kDirections)
    json[own_rate_key(direction)] = device.own_bytes_per_second.at(direction);
}

void from_json(const nlohmann::json& json, DeviceStatus& device) {
  json.at("address").get_to(device.address);
  json.at("name").get_to(device.name);
  device.is_faulty = json.value("faulty", false);
  for (const Direction direction : kDirections)
    json.at(own_rate_key(direction)).get_to(device.own_bytes_per_second.at(direction));
}

void to_json(nlohmann::json& json, const PortStatus& port) {
  for_each_json_field(port, [&](const std::string& key, const auto& value) { json[key] = value; });
}

// An older daemon sends fewer fields.
void from_json(const nlohmann::json& json, PortStatus& port) {
  port.is_counted = true;
  for_each_json_field(port, [&](const std::string& key, auto& value) {
    if (json.contains(key)) json.at(key).get_to(value);
  });
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Status, processor, simulated, trouble, ports)

}  // namespace pciemon::analysis

namespace pciemon::views {

std::string status_to_json(const analysis::Status& status) {
  nlohmann::json json(status);
  json["host"] = status.host;  // not among the fields above, which every daemon must send
  return dump(json);
}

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
