#include <fmt/format.h>

#include <algorithm>

#include "host/version.h"
#include "load/report.h"

namespace pciemon::load {
namespace {

struct Column {
  std::string_view title;
  double unit;
  int decimals;
  std::function<double(const Row&)> value;  // 0 where the row has none
};

std::function<double(const Row&)> detail_column(const char* key) {
  return [key](const Row& row) { return row.details.contains(key) ? row.details.at(key) : 0; };
}

std::string draw_rows(const std::vector<Row>& rows) {
  std::vector<Column> columns{
      {"MB/s", 1e6, 0, &Row::bytes_per_second},
      {"mean MB/s", 1e6, 0, detail_column("mean_bytes_per_second")},
      {"MB/s a thread", 1e6, 0,
       [](const Row& row) {
         return row.thread_bytes_per_second.empty() ? 0 : row.bytes_per_second / row.details.at("threads");
       }},
      {"fetched MB/s", 1e6, 0, detail_column("fetched_bytes_per_second")},
      {"reads/s", 1, 0, detail_column("reads_per_second")},
      {"p50 us", 1e-6, 0, detail_column("latency_p50_seconds")},
      {"p99 us", 1e-6, 0, detail_column("latency_p99_seconds")},
      {"p99.9 us", 1e-6, 0, detail_column("latency_p999_seconds")},
      {"link MB/s", 1e6, 0, detail_column("link_bytes_per_second")},
      {"% of link", 0.01, 0, detail_column("link_ratio")},
      {"GFLOP/s", 1e9, 2, &Row::flops_per_second},
      {"theoretical", 1e9, 1, detail_column("theoretical_flops_per_second")},
      {"FLOPs/byte", 1, 2, detail_column("flops_per_byte")},
      {"% of roof", 0.01, 0, detail_column("roof_ratio")},
  };
  std::erase_if(columns, [&](const Column& column) { return std::ranges::none_of(rows, column.value); });
  std::size_t name_width = 0;
  for (const Row& row : rows) name_width = std::max(name_width, row.name.size());
  const auto width = [](const Column& column) { return std::max<std::size_t>(column.title.size(), 7) + 2; };
  std::string text(name_width, ' ');
  for (const Column& column : columns) text += fmt::format("{:>{}}", column.title, width(column));
  for (const Row& row : rows) {
    text += fmt::format("\n{:{}}", row.name, name_width);
    for (const Column& column : columns) {
      const double value = column.value(row) / column.unit;
      text += fmt::format("{:>{}}", value > 0 ? fmt::format("{:.{}f}", value, column.decimals) : "-", width(column));
    }
  }
  return text + "\n";
}

std::string draw_heading(const Report& report) {
  const auto& details = report.rows.back().details;
  std::string text = fmt::format("{} with {} on {:.0f} thread{}", report.kernel, report.instruction_set,
                                 details.at("threads"), details.at("threads") == 1 ? "" : "s");
  if (!report.device.empty()) text = fmt::format("{} on {}", report.kernel, report.device);
  // A roofline starts with its memory ceiling, and a sweep ends with its largest arrays.
  if (const auto& arrays = report.ceilings ? report.rows.front().details : details; arrays.contains("array_bytes")) {
    text += fmt::format(", arrays of {:.1f} MB", arrays.at("array_bytes") / 1e6);
    if (arrays.at("array_to_cache_ratio") < 4) text += " (under four times the caches, so not by STREAM's rules)";
  }
  // A roofline's rows come from several kernels, so no one size describes it.
  if (!report.ceilings && details.contains("order")) text += fmt::format(", order {:.0f}", details.at("order"));
  if (!report.ceilings && details.contains("points")) text += fmt::format(", {:.0f} points", details.at("points"));
  if (report.interrupted) return text + "; interrupted\n";
  if (report.verified) text += "; results verified";
  return text + (report.disturbed ? "; DISTURBED, so the rates are too low\n" : "\n");
}

std::string three_digits(double value) {
  return value < 100 ? fmt::format("{:.3g}", value) : fmt::format("{:.0f}", value);
}

std::string spell_seconds(double seconds) {
  if (seconds < 1e-3) return three_digits(seconds * 1e6) + " us";
  return seconds < 1 ? three_digits(seconds * 1e3) + " ms" : three_digits(seconds) + " s";
}

}  // namespace

std::string report_as_text(const Report& report) {
  std::string text = report.rows.empty() ? "" : draw_heading(report) + draw_rows(report.rows);
  if (const auto& roof = report.ceilings) {
    text += fmt::format(
        "{}Ceilings: {:.0f} MB/s and {:.1f} GFLOP/s\nBalance: {:.1f} FLOPs a word; the ridge is at {:.2f} FLOPs a "
        "byte\n",
        text.empty() ? "" : "\n", roof->bytes_per_second / 1e6, roof->flops_per_second / 1e9, roof->balance(),
        roof->ridge());
  }
  if (report.link_bytes_per_second)
    text +=
        fmt::format("Link: {:.0f} MB/s. With its upload and download, a job is faster on the GPU than on this host:\n",
                    *report.link_bytes_per_second / 1e6);
  for (const auto& [intensity, bytes] : report.break_even) {
    text += fmt::format("  at {:4} FLOPs a byte: {}\n", intensity,
                        bytes ? fmt::format("above {} MB", three_digits(*bytes / 1e6)) : "never");
  }
  if (const auto& job = report.job) {
    text += fmt::format("The job takes {} of memory, {} of compute and {} of transfer: {} limits it\n",
                        spell_seconds(job->memory_seconds), spell_seconds(job->compute_seconds),
                        spell_seconds(job->transfer_seconds), job->limit());
  }
  for (const std::string& note : report.notes) text += "Note: " + note + "\n";
  if (report.rows.empty()) return report.interrupted ? text + "Interrupted before anything was measured.\n" : text;
  return text + fmt::format("On {} ({}) at {}, by pciemon {}\n", report.host, report.cpu, report.time, version());
}

}  // namespace pciemon::load
