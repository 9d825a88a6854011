#include <fmt/format.h>

#include <cmath>

#include "host/error.h"
#include "host/json.h"
#include "host/version.h"
#include "load/report.h"

namespace pciemon::load {

// nlohmann finds these conversions by argument-dependent lookup, so they are outside an anonymous namespace.

void to_json(Json& json, const Row& row) {
  json = {{"name", row.name}, {"bytes_per_second", row.bytes_per_second}, {"flops_per_second", row.flops_per_second}};
  // Counts such as "threads" are written as integers.
  for (const auto& [key, value] : row.details)
    json[key] = value == std::trunc(value) ? Json(std::llround(value)) : Json(value);
  if (!row.thread_bytes_per_second.empty()) json["thread_bytes_per_second"] = row.thread_bytes_per_second;
}

void from_json(const Json& json, Row& row) {
  json.at("name").get_to(row.name);
  json.at("bytes_per_second").get_to(row.bytes_per_second);
  json.at("flops_per_second").get_to(row.flops_per_second);
}

void to_json(Json& json, const Ceilings& ceilings) {
  json = {{"bytes_per_second", ceilings.bytes_per_second},
          {"flops_per_second", ceilings.flops_per_second},
          {"balance_flops_per_word", ceilings.balance()},
          {"ridge_flops_per_byte", ceilings.ridge()}};
}

void to_json(Json& json, const BreakEven& point) {
  json = {{"flops_per_byte", point.flops_per_byte}, {"bytes", point.bytes}};
}

void to_json(Json& json, const JobTimes& job) {
  json = {{"memory_seconds", job.memory_seconds},
          {"compute_seconds", job.compute_seconds},
          {"transfer_seconds", job.transfer_seconds},
          {"limited_by", job.limit()}};
}

std::string report_as_json(const Report& report) {
  Json json = {{"kernel", report.kernel},
               {"instruction_set", report.instruction_set},
               {"interrupted", report.interrupted},
               {"disturbed", report.disturbed},
               {"results", report.rows},
               {"notes", report.notes},
               {"host", report.host},
               {"cpu", report.cpu},
               {"time", report.time},
               {"version", version()}};
  if (report.ceilings) json["ceilings"] = *report.ceilings;
  if (!report.device.empty()) json["device"] = report.device;
  if (report.link_bytes_per_second) json["link_bytes_per_second"] = *report.link_bytes_per_second;
  if (!report.break_even.empty()) json["break_even"] = report.break_even;
  if (report.job) json["job"] = *report.job;
  return dump(json, 2);
}

std::vector<Row> rows_from_json(const std::string& text) {
  try {
    return Json::parse(text).at("results").get<std::vector<Row>>();
  } catch (const Json::exception& error) {
    throw Error(fmt::format("cannot read the results of a load: {}", error.what()));
  }
}

}  // namespace pciemon::load
