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

std::optional<double> number_at(const nlohmann::json& json, const char* key) {
  return value_at<std::optional<double>>(json, key, "a number without quotes, or null");
}

pci::LinkMode mode_at(const nlohmann::json& link, const char* key) {
  const nlohmann::json mode = value_at<nlohmann::json::object_t>(link, key, "a speed and lanes in curly brackets");
  return {number_at(mode, "gigatransfers_per_second"),
          value_at<std::optional<int>>(mode, "lanes", "a whole number, or null")};
}

// Format 1 has none.
analysis::Traits traits_of(const nlohmann::json& json) {
  analysis::Traits traits;
  if (!json.contains("traits")) return traits;
  for (const auto& [name, text] : value_at<analysis::Traits>(json, "traits", "names with texts in double quotes")) {
    if (!analysis::kTraitNames.contains(name))
      throw Error(
          fmt::format("there is no trait '{}'; expected one of {}", name, fmt::join(analysis::kTraitNames, ", ")));
    traits[name] = printable(text);
  }
  return traits;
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
    device["traits"] = tried.traits;
    device["links"] = Json::array();
    for (const analysis::TriedLink& link : tried.links) {
      device["links"].push_back(
          {{"found", mode_to_json(link.mode)}, {"expected", mode_to_json(link.expected)}, {"traits", link.traits}});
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
    node.host = text_at(json, "host");
    node.time = text_at(json, "time");
    node.drives_together.bytes_per_second = number_at(json, "drives_together_bytes_per_second");
    for (const auto& entry : list_at(json, "devices")) {
      analysis::TriedDevice& tried = node.devices.emplace_back(analysis::TriedDevice{device_from_json(entry), {}});
      tried.alone.bytes_per_second = number_at(entry, "bytes_per_second");
      tried.disks = value_at<std::size_t>(entry, "disks", "a whole number");
      tried.traits = traits_of(entry);
      for (const auto& link : list_at(entry, "links")) {
        tried.links.push_back(
            {.mode = mode_at(link, "found"), .expected = mode_at(link, "expected"), .traits = traits_of(link)});
        if (link.contains("resting")) tried.links.back().resting = mode_at(link, "resting");
      }
    }
    std::erase_if(node.devices, [](const auto& tried) { return is_no_longer_listed(tried.device); });
    if (node.devices.empty()) throw Error("it lists no device, so every node would pass");
  };
  read_versioned_json(read_whole_file(path, kLargestStateFile), {path, "a baseline", kBaselineFormat}, read);
  return node;
}

}  // namespace pciemon::record
