#include "record/recording_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "host/text.h"
#include "host/version.h"
#include "record/path_json.h"
#include "record/recording.h"

namespace pciemon::record {
namespace {

using nlohmann::json;

// Templates and long command lines exceed what a reader accepts in one text.
std::string shortened(std::string_view text) {
  constexpr std::size_t kLongestText = 2000;
  return printable(text.substr(0, kLongestText)) + (text.size() > kLongestText ? "..." : "");
}

// Four digits are finer than any figure is accurate, and keep an hour of 80 busy ports under 100 MB.
json rounded(std::optional<double> rate) {
  if (!rate) return nullptr;
  const double value = *rate / kRecordedUnit;
  const double scale = value >= 1000 ? 1 : value >= 100 ? 10 : value >= 10 ? 100 : 1000;
  const double result = std::round(value * scale) / scale;
  return result == std::trunc(result) ? json(std::llround(result)) : json(result);
}

}  // namespace

RecordingWriter::RecordingWriter(Write write, const analysis::RunTitle& title, analysis::Reading start)
    : write_(std::move(write)), started_(start.taken), tally_(std::move(start), {}) {
  write_(dump({{"format", kRecordingName}, {"format_version", kRecordingFormat}, {"pciemon_version", version()}}));
  write_entry({{"title",
                {{"host", title.host},
                 {"processor", title.processor},
                 {"started", title.started},
                 {"command", shortened(title.command)},
                 {"simulated", title.simulated}}}});
  remark_on_new_trouble(tally_.last());
}

void RecordingWriter::write_entry(const json& entry) { write_(checked_line(trim(dump(entry)))); }

void RecordingWriter::remark_on_new_trouble(const analysis::Reading& reading) {
  const double seconds = to_seconds(reading.taken - started_);
  if (reading.counting_since != tally_.last().counting_since)
    remark(fmt::format("The daemon was away from {:.1f} to {:.1f} s, and that time is not measured.", written_until_,
                       seconds));
  std::vector<std::string> troubles = reading.missing_devices;
  if (!reading.trouble.empty()) troubles.push_back("Not all traffic was counted: " + reading.trouble);
  for (const std::string& trouble : troubles) {
    if (troubles_.insert(trouble).second)
      remark(trouble + (seconds > 0 ? fmt::format(" (from {:.1f} s on).", seconds) : "."));
  }
}

void RecordingWriter::write_changed_paths(const analysis::Reading& reading) {
  // All are written a second time, so that one damaged line cannot cost a whole port.
  constexpr unsigned kStepOfTheRepeat = 10;
  if (steps_ == kStepOfTheRepeat) paths_.clear();
  for (const analysis::PortReading& port : reading.ports) {
    analysis::Path& written = paths_[port.path.port];
    if (written != port.path) write_entry({{"path", written = port.path}});
  }
}

// An estimate for a port that takes turns can be too high, and is taken back later. A step cannot be negative, so it is
// what the total has gained on all that was written, and the steps add up to the total.
void RecordingWriter::add_port_rates(const std::vector<analysis::PortSummary>& interval, Rates& rates) {
  const std::vector<analysis::PortSummary> totals = tally_.totals();
  for (const analysis::PortSummary& port : interval) {
    const auto total = std::ranges::find(totals, port.port.port, [](const auto& each) { return each.port.port; });
    for (const Direction direction : kDirections) {
      for (const auto& [address, moved] : port.own)
        rates[analysis::device_series_name(address, direction)] = moved.at(direction).rate();
      if (!port.port.is_counted) continue;
      const std::string name = analysis::port_series_name(port.port.port, direction);
      std::optional<double>& rate = rates[name] = port.directions.at(direction).mean_bytes_per_second;
      const auto bytes = total->directions.at(direction).bytes;
      if (!bytes) continue;
      const auto [written, is_first] = bytes_written_.try_emplace(name, *bytes);
      if (rate && !is_first) rate = std::max(*bytes - written->second, 0.0) / to_seconds(port.time);
      written->second = std::max(written->second, *bytes);
    }
  }
}

void RecordingWriter::write_step(const Rates& rates) {
  const std::size_t known = columns_.size();
  Rates unplaced = rates;
  json values = json::array();
  for (const std::string& column : columns_) {
    const auto rate = unplaced.extract(column);
    values.push_back(rounded(rate ? rate.mapped() : std::nullopt));
  }
  for (const auto& [column, rate] : unplaced) {
    columns_.push_back(column);
    values.push_back(rounded(rate));
  }
  // They are repeated once a minute, so that one damaged line cannot cost the rest of the run.
  constexpr unsigned kStepsBetweenRepeats = 600;
  if (columns_.size() > known) ++layout_;
  if (steps_++ % kStepsBetweenRepeats == 0 || columns_.size() > known)
    write_entry({{"columns", columns_}, {"layout", layout_}});
  const double until = std::round(to_seconds(tally_.elapsed()) * 1e6) / 1e6;
  write_entry(
      {{"from", std::exchange(written_until_, until)}, {"until", until}, {"layout", layout_}, {"values", values}});
}

void RecordingWriter::add(analysis::Reading reading) {
  if (reading.taken <= tally_.last().taken) return;
  remark_on_new_trouble(reading);
  write_changed_paths(reading);
  Rates rates;
  add_port_rates(tally_.add(std::move(reading)), rates);
  for (const auto& [key, rate] : tally_.host_rates_of_last_interval()) rates[analysis::host_series_name(key)] = rate;
  write_step(rates);
}

void RecordingWriter::add(const std::vector<CpuSample>& samples) {
  constexpr std::size_t kMostSamplesInALine = 1000;
  for (std::size_t first = 0; first < samples.size(); first += kMostSamplesInALine) {
    std::map<analysis::SampledFunction, std::map<std::pair<std::int64_t, int>, int>> counts;
    for (std::size_t i = first; i < std::min(first + kMostSamplesInALine, samples.size()); ++i) {
      const CpuSample& sample = samples[i];
      if (sample.time >= started_)
        ++counts[sample.function][{(sample.time - started_) / std::chrono::milliseconds(100), sample.socket}];
    }
    json functions = json::array();
    for (const auto& [function, places] : counts) {
      json rows = json::array();
      for (const auto& [place, count] : places) rows.push_back({place.first, place.second, count});
      functions.push_back(
          {{"name", shortened(function.name)}, {"program", shortened(function.program)}, {"counts", rows}});
    }
    write_entry({{"samples", functions}});
  }
}

void RecordingWriter::remark(const std::string& text) { write_entry({{"remark", shortened(text)}}); }

void RecordingWriter::finish(std::optional<int> exit_status) { write_entry({{"exit_status", exit_status}}); }

}  // namespace pciemon::record
