#include "record/recording_format1.h"

#include "record/path_json.h"

namespace pciemon::record {
namespace {

Fault fault_from_sentence(const std::string& sentence) {
  const auto colon = sentence.find(": ");
  Fault fault{.kind = FaultKind::kSetting,
              .problem = {.object = colon != std::string::npos ? sentence.substr(0, colon) : "",
                          .cause = sentence.substr(colon != std::string::npos ? colon + 2 : 0)}};
  for (const auto& [start, kind] : {std::pair{"its link runs", FaultKind::kNarrowed},
                                    {"its link has had", FaultKind::kErrors},
                                    {"its link is down", FaultKind::kDown},
                                    {"it no longer", FaultKind::kUnresponsive}}) {
    if (fault.problem.cause.starts_with(start)) fault.kind = kind;
  }
  return fault;
}

}  // namespace

analysis::Path path_of_format1(nlohmann::json json) {
  for (nlohmann::json& hop : json.at("hops")) hop["limit"] = hop["working_ceiling"] = nullptr;
  for (nlohmann::json& device : json.at("devices")) device["counts_itself"] = false;
  analysis::Path path{.stack = json.at("stack")};
  json.at("port").get_to(path.names.port);
  json.at("name").get_to(path.names.name);
  json.at("socket").get_to(path.names.socket);
  json.at("aliases").get_to(path.names.devices);
  json.at("limit").get_to(path.limit);
  json.at("wire_speed").get_to(path.wire_speed);
  json.at("hops").get_to(path.hops);
  json.at("devices").get_to(path.devices);
  for (const nlohmann::json& sentence : json.at("faults")) path.faults.push_back(fault_from_sentence(sentence));
  path.capacity = path.limit;
  path.is_unattributed = path.names.devices.empty();
  return path;
}

analysis::Path with_source_from(const std::set<std::string>& series, analysis::Path path) {
  for (analysis::PathDevice& device : path.devices)
    device.counts_itself = series.contains(run::device_series(device.address, kToDevice));
  const bool has_channel = series.contains(run::channel_series(path.port(), kToDevice));
  const bool has_own_counts = std::ranges::any_of(path.devices, &analysis::PathDevice::counts_itself);
  path.source = has_channel ? FigureSource::kChannel : has_own_counts ? FigureSource::kOwnCounts : FigureSource::kNone;

  const auto first_without_a_port = series.lower_bound(std::string(run::kChannelSeries) + "socket");
  const bool has_such_channels =
      first_without_a_port != series.end() && first_without_a_port->starts_with(run::kChannelSeries);
  path.included_in.clear();
  if (has_channel || path.hops.empty() || !has_such_channels) return path;
  const std::string whole_stack = path.stack + "/all";
  path.included_in =
      series.contains(run::channel_series(whole_stack, kToDevice)) ? whole_stack : std::string(kSomeUnattributedPort);
  return path;
}

}  // namespace pciemon::record
