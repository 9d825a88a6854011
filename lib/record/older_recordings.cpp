#include "record/older_recordings.h"

#include "record/path_json.h"
#include "record/recording.h"

namespace pciemon::record {
namespace {

using run::SeriesKind;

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

// It stands for the mean of the devices' times.
Progress own_sum(const analysis::Path& path, const analysis::Hop* hop, const run::Step& step, Direction direction) {
  Progress sum;
  int devices = 0;
  for (const analysis::PathDevice& device : path.devices) {
    if (!device.counts_itself || (hop != nullptr && std::ranges::count(hop->devices, device.address) == 0)) continue;
    sum += step.of({SeriesKind::kDevice, device.address, direction});
    ++devices;
  }
  return {sum.amount, sum.time / std::max(devices, 1)};
}

}  // namespace

analysis::Path path_of_format1(nlohmann::json json) {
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

analysis::Path with_source_from(const std::set<run::SeriesKey>& series, analysis::Path path) {
  for (analysis::PathDevice& device : path.devices)
    device.counts_itself = series.contains({SeriesKind::kDevice, device.address});
  const bool has_channel = series.contains({SeriesKind::kTraffic, path.port()});
  const bool has_own_counts = std::ranges::any_of(path.devices, &analysis::PathDevice::counts_itself);
  path.source = has_channel ? FigureSource::kChannel : has_own_counts ? FigureSource::kOwnCounts : FigureSource::kNone;

  const auto first_without_a_port = series.lower_bound({SeriesKind::kTraffic, "socket"});
  const bool has_such_channels =
      first_without_a_port != series.end() && first_without_a_port->kind == SeriesKind::kTraffic;
  path.included_in.clear();
  if (has_channel || path.hops.empty() || !has_such_channels) return path;
  const std::string whole_stack = path.stack + "/all";
  path.included_in =
      series.contains({SeriesKind::kTraffic, whole_stack}) ? whole_stack : std::string(kSomeUnattributedPort);
  return path;
}

std::optional<run::SeriesKey> series_of_older_column(std::string column) {
  if (column.starts_with("port/")) column.replace(0, column.find('/'), "traffic");
  if (column.starts_with("detail/")) column.replace(0, column.find('/'), "flow");
  if (column.starts_with("device/") && !column.ends_with("_device")) column.erase(column.rfind('/'));  // its source
  return series_named(column);
}

void add_figures(const run::Paths& paths, run::Step& step) {
  for (const auto& [port, path] : paths) {
    for (const Direction direction : kDirections) {
      const auto add = [&](SeriesKind kind, const std::string& place, Progress moved) {
        if (moved.amount != 0 || moved.time != Duration::zero()) step.amounts[{kind, place, direction}] += moved;
      };
      for (const analysis::Hop& hop : path.hops) {
        if (!hop.carries_all) add(SeriesKind::kOwn, hop.address, own_sum(path, &hop, step, direction));
      }
      const Progress own = own_sum(path, nullptr, step, direction);
      add(SeriesKind::kOwn, port, own);
      if (path.source == FigureSource::kChannel) continue;

      // A port that lost its channel in this step adds what that had counted until then to the total, and no more.
      const double of_channel = step.of({SeriesKind::kTraffic, port, direction}).amount;
      step.amounts.erase({SeriesKind::kTraffic, port, direction});
      add(path.source == FigureSource::kOwnCounts ? SeriesKind::kTraffic : SeriesKind::kPartial, port, own);
      if (!path.included_in.empty()) add(SeriesKind::kRepeated, port, {own.amount - of_channel, own.time});
    }
  }
}

}  // namespace pciemon::record
