#include "views/load_report.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "host/error.h"
#include "host/json.h"

namespace pciemon::views {
namespace {

struct Column {
  std::string_view title;
  double unit;
  int decimals;
  std::function<double(const load::Row&)> value;  // 0 where the row has none
};

std::function<double(const load::Row&)> detail(const char* key) {
  return [key](const load::Row& row) { return row.details.contains(key) ? row.details.at(key) : 0; };
}

std::string draw_rows(const std::vector<load::Row>& rows) {
  std::vector<Column> columns{
      {"MB/s", 1e6, 0, &load::Row::bytes_per_second},
      {"mean MB/s", 1e6, 0, detail("mean_bytes_per_second")},
      {"MB/s a thread", 1e6, 0,
       [](const load::Row& row) {
         return row.thread_bytes_per_second.empty() ? 0 : row.bytes_per_second / row.details.at("threads");
       }},
      {"fetched MB/s", 1e6, 0, detail("fetched_bytes_per_second")},
      {"reads/s", 1, 0, detail("reads_per_second")},
      {"GFLOP/s", 1e9, 2, &load::Row::flops_per_second},
      {"theoretical", 1e9, 1, detail("theoretical_flops_per_second")},
      {"FLOPs/byte", 1, 2, detail("flops_per_byte")},
      {"% of roof", 0.01, 0, detail("roof_ratio")},
  };
  std::erase_if(columns, [&](const Column& column) { return std::ranges::none_of(rows, column.value); });
  std::size_t name_width = 0;
  for (const load::Row& row : rows) name_width = std::max(name_width, row.name.size());
  const auto width = [](const Column& column) { return std::max<std::size_t>(column.title.size(), 7) + 2; };
  std::string text(name_width, ' ');
  for (const Column& column : columns) text += fmt::format("{:>{}}", column.title, width(column));
  for (const load::Row& row : rows) {
    text += fmt::format("\n{:{}}", row.name, name_width);
    for (const Column& column : columns) {
      const double value = column.value(row) / column.unit;
      text += fmt::format("{:>{}}", value > 0 ? fmt::format("{:.{}f}", value, column.decimals) : "-", width(column));
    }
  }
  return text + "\n";
}

std::string describe_setting(const LoadReport& report) {
  const auto& details = report.rows.back().details;
  std::string text = fmt::format("{} with {} on {:.0f} thread{}", report.kernel, report.instruction_set,
                                 details.at("threads"), details.at("threads") == 1 ? "" : "s");
  if (!report.device.empty()) text = fmt::format("{} on {}", report.kernel, report.device);
  // A roofline starts with its memory ceiling, and a sweep ends with its largest arrays.
  if (const auto& arrays = report.ceilings ? report.rows.front().details : details; arrays.contains("array_bytes")) {
    text += fmt::format(", arrays of {:.1f} MB", arrays.at("array_bytes") / 1e6);
    if (arrays.at("array_to_cache_ratio") < 4) text += " (under four times the caches, so not by STREAM's rules)";
  }
  if (report.kernel == "gemm") text += fmt::format(", order {:.0f}", details.at("order"));
  if (report.kernel == "fft") text += fmt::format(", {:.0f} points", details.at("points"));
  return text + (report.interrupted ? "; interrupted\n" : report.kernel == "disk" ? "\n" : "; results verified\n");
}

std::string three_digits(double value) {
  return value < 100 ? fmt::format("{:.3g}", value) : fmt::format("{:.0f}", value);
}

std::string spell_seconds(double seconds) {
  if (seconds < 1e-3) return three_digits(seconds * 1e6) + " us";
  return seconds < 1 ? three_digits(seconds * 1e3) + " ms" : three_digits(seconds) + " s";
}

}  // namespace

std::string to_text(const LoadReport& report) {
  std::string text = report.rows.empty() ? "" : describe_setting(report) + draw_rows(report.rows);
  if (const auto& roof = report.ceilings) {
    text += fmt::format(
        "{}Ceilings: {:.0f} MB/s and {:.1f} GFLOP/s\nBalance: {:.1f} FLOPs a word; the ridge is at {:.2f} FLOPs a "
        "byte\n",
        text.empty() ? "" : "\n", roof->bytes_per_second / 1e6, roof->flops_per_second / 1e9, roof->balance(),
        roof->ridge());
  }
  if (report.link_bytes_per_second)
    text += fmt::format("Link: {:.0f} MB/s. Against this host's cores, a job repays its way there and back\n",
                        *report.link_bytes_per_second / 1e6);
  for (const auto& [intensity, bytes] : report.break_even_bytes) {
    text += fmt::format("  at {:4} FLOPs a byte: {}\n", intensity,
                        bytes ? fmt::format("from {} MB", three_digits(*bytes / 1e6)) : "never");
  }
  if (const auto& job = report.job) {
    text += fmt::format("The job takes {} of memory, {} of compute and {} of transfer: {} limits it\n",
                        spell_seconds(job->memory_seconds), spell_seconds(job->compute_seconds),
                        spell_seconds(job->transfer_seconds), job->limit());
  }
  return text;
}

std::string to_json(const LoadReport& report) {
  Json json{{"kernel", report.kernel},
            {"instruction_set", report.instruction_set},
            {"interrupted", report.interrupted},
            {"results", Json::array()}};
  for (const load::Row& row : report.rows) {
    Json result{
        {"name", row.name}, {"bytes_per_second", row.bytes_per_second}, {"flops_per_second", row.flops_per_second}};
    for (const auto& [key, value] : row.details)
      result[key] = value == std::trunc(value) ? Json(std::llround(value)) : Json(value);
    if (!row.thread_bytes_per_second.empty()) result["thread_bytes_per_second"] = row.thread_bytes_per_second;
    json["results"].push_back(std::move(result));
  }
  if (const auto& roof = report.ceilings) {
    json["ceilings"] = {{"bytes_per_second", roof->bytes_per_second},
                        {"flops_per_second", roof->flops_per_second},
                        {"balance_flops_per_word", roof->balance()},
                        {"ridge_flops_per_byte", roof->ridge()}};
  }
  if (!report.device.empty()) json["device"] = report.device;
  if (report.link_bytes_per_second) json["link_bytes_per_second"] = *report.link_bytes_per_second;
  for (const auto& [intensity, bytes] : report.break_even_bytes)
    json["break_even"].push_back({{"flops_per_byte", intensity}, {"bytes", bytes}});
  if (const auto& job = report.job) {
    json["job"] = {{"memory_seconds", job->memory_seconds},
                   {"compute_seconds", job->compute_seconds},
                   {"transfer_seconds", job->transfer_seconds},
                   {"limited_by", job->limit()}};
  }
  return dump(json, 2);
}

std::vector<load::Row> rows_from_json(const std::string& text) {
  try {
    std::vector<load::Row> rows;
    const auto json = Json::parse(text);
    for (const auto& result : json.at("results")) {
      rows.push_back({result.at("name"), result.at("bytes_per_second"), result.at("flops_per_second"), {}, {}});
    }
    return rows;
  } catch (const Json::exception& error) {
    throw Error(fmt::format("cannot read the results of a load: {}", error.what()));
  }
}

}  // namespace pciemon::views
