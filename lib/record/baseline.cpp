#include "record/baseline.h"

#include "host/error.h"
#include "host/text.h"
#include "host/version.h"
#include "host/whole_file.h"
#include "record/device_list.h"
#include "record/versioned_json.h"

namespace pciemon::record {
namespace {

Json mode_to_json(const pci::LinkMode& mode) {
  return {{"gigatransfers_per_second", mode.gigatransfers}, {"lanes", mode.lanes}};
}

pci::LinkMode mode_from_json(const nlohmann::json& json) {
  return {json.at("gigatransfers_per_second").get<std::optional<double>>(), json.at("lanes").get<std::optional<int>>()};
}

Json whole_rate(const analysis::Ceiling& ceiling) {
  return ceiling.bytes_per_second ? Json(static_cast<std::int64_t>(*ceiling.bytes_per_second)) : Json();
}

}  // namespace

std::string baseline_text(const analysis::TriedNode& node) {
  Json devices = Json::array();
  for (const analysis::TriedDevice& tried : node.devices) {
    Json device = device_to_json(tried.device);
    device["bytes_per_second"] = whole_rate(tried.alone);
    device["disks"] = tried.disks;
    device["links"] = Json::array();
    for (const analysis::TriedLink& link : tried.links) {
      device["links"].push_back({{"found", mode_to_json(link.mode)}, {"expected", mode_to_json(link.expected)}});
      if (link.resting) device["links"].back()["resting"] = mode_to_json(*link.resting);
    }
    devices.push_back(device);
  }
  return dump({{"format_version", kBaselineFormat},
               {"pciemon_version", version()},
               {"host", node.host},
               {"time", node.time},
               {"drives_together_bytes_per_second", whole_rate(node.drives_together)},
               {"devices", devices}},
              1);
}

analysis::TriedNode load_baseline(const std::string& path) {
  analysis::TriedNode node;
  const auto read = [&](const nlohmann::json& json) {
    node.host = printable(json.at("host").get<std::string>());
    node.time = printable(json.at("time").get<std::string>());
    json.at("drives_together_bytes_per_second").get_to(node.drives_together.bytes_per_second);
    for (const auto& entry : json.at("devices")) {
      analysis::TriedDevice& tried = node.devices.emplace_back(analysis::TriedDevice{device_from_json(entry), {}});
      entry.at("bytes_per_second").get_to(tried.alone.bytes_per_second);
      entry.at("disks").get_to(tried.disks);
      for (const auto& link : entry.at("links")) {
        tried.links.push_back({"", "", mode_from_json(link.at("found")), mode_from_json(link.at("expected"))});
        if (link.contains("resting")) tried.links.back().resting = mode_from_json(link.at("resting"));
      }
    }
    if (node.devices.empty()) throw Error("it lists no device, so every node would pass");
  };
  read_versioned_json(read_whole_file(path, kLargestStateFile), {path, "a baseline", kBaselineFormat}, read);
  return node;
}

}  // namespace pciemon::record
