#include "record/path_json.h"

namespace pciemon::analysis {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Hop, address, label, depth, mode, expected_mode, line_rate, expected_line_rate,
                                   ceiling, carries_all, oversubscription, settings, devices)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PathDevice, address, name, model, product, iommu_mode, device_class)

namespace {

template <typename AnyPath, typename Visit>
void for_each_path_field(AnyPath& path, Visit visit) {
  visit("port", path.port);
  visit("name", path.name);
  visit("socket", path.socket);
  visit("stack", path.stack);
  visit("aliases", path.aliases);
  visit("limit", path.limit);
  visit("wire_speed", path.wire_speed);
  visit("hops", path.hops);
  visit("devices", path.devices);
  visit("faults", path.faults);
}

}  // namespace

void to_json(nlohmann::json& json, const Path& path) {
  for_each_path_field(path, [&](const char* key, const auto& value) { json[key] = value; });
}

void from_json(const nlohmann::json& json, Path& path) {
  for_each_path_field(path, [&](const char* key, auto& value) { json.at(key).get_to(value); });
}

}  // namespace pciemon::analysis
