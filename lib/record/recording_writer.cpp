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
json rounded(double value) {
  const double size = std::abs(value);
  const double scale = size >= 1000 ? 1 : size >= 100 ? 10 : size >= 10 ? 100 : 1000;
  const double result = std::round(value * scale) / scale;
  return result == std::trunc(result) ? json(std::llround(result)) : json(result);
}

// Most amounts stand for their step, but for a little jitter. Only what adds up to more than that is written.
json value_of(Progress moved, Duration step, Duration& unwritten_time) {
  constexpr Duration kJitter = std::chrono::milliseconds(10);
  json rate = rounded(moved.amount / to_seconds(step) / kRecordedUnit);
  unwritten_time += moved.time - step;
  if (std::chrono::abs(unwritten_time) < std::min(kJitter, step / 4)) return rate;
  const auto time = std::chrono::round<std::chrono::microseconds>(step + std::exchange(unwritten_time, {}));
  return {rate, std::chrono::duration<double>(time).count()};
}

// A report needs a port's own sum only in place of a figure, or to tell the cards of a switch apart. Of the other links
// it needs only that sum.
bool is_recorded(const run::SeriesKey& series, const run::Paths& paths) {
  const auto path = paths.find(series.place);
  const bool is_of_a_port = path != paths.end();
  switch (series.kind) {
    case run::SeriesKind::kOwn:
      return !is_of_a_port || path->second.hops.size() > 1 || path->second.source == FigureSource::kNone;
    case run::SeriesKind::kFlow:
      return is_of_a_port && is_peer_flow(static_cast<Flow>(series.which));
    case run::SeriesKind::kTraffic:
    case run::SeriesKind::kPartial:
    case run::SeriesKind::kRepeated:
    case run::SeriesKind::kLeftOut:
      return is_of_a_port;
    default:
      return series.kind == run::SeriesKind::kDevice || series.kind == run::SeriesKind::kHost;
  }
}

}  // namespace

RecordingWriter::RecordingWriter(Write write, const run::RunTitle& title, run::Reading start)
    : write_(std::move(write)), started_(start.taken), stepper_(std::move(start)) {
  write_(dump({{"format", kRecordingName}, {"format_version", kRecordingFormat}, {"pciemon_version", version()}}));
  write_entry({{"title",
                {{"host", title.host},
                 {"processor", title.processor},
                 {"started", title.started},
                 {"command", shortened(title.command)},
                 {"simulated", title.simulated}}}});
  remark_on_new_trouble(stepper_.last());
}

void RecordingWriter::write_entry(const json& entry) { write_(checked_line(trim(dump(entry)))); }

void RecordingWriter::remark_on_new_trouble(const run::Reading& reading) {
  const double seconds = to_seconds(reading.taken - started_);
  if (reading.counting_since != stepper_.last().counting_since)
    remark(fmt::format("The daemon was away from {:.1f} to {:.1f} s, and that time is not measured.", written_until_,
                       seconds));
  std::vector<std::string> troubles;
  for (const Fault& fault : reading.missing_devices) troubles.push_back(summary_of(fault.problem));
  if (!reading.trouble.empty()) troubles.push_back("Not all traffic was counted: " + reading.trouble);
  for (const std::string& trouble : troubles) {
    if (troubles_.insert(trouble).second)
      remark(trouble + (seconds > 0 ? fmt::format(" (from {:.1f} s on).", seconds) : "."));
  }
}

void RecordingWriter::write_changed_paths() {
  // All are written a second time, so that one damaged line cannot cost a whole port.
  constexpr unsigned kStepOfTheRepeat = 10;
  if (steps_ == kStepOfTheRepeat) written_paths_.clear();
  for (const auto& [port, path] : stepper_.paths()) {
    if (analysis::Path& written = written_paths_[port]; written != path) write_entry({{"path", written = path}});
  }
}

void RecordingWriter::write_step(const run::Step& step) {
  const std::size_t known = columns_.size();
  for (const auto& entry : step.amounts) {
    if (is_recorded(entry.first, stepper_.paths()) && series_with_a_column_.insert(entry.first).second)
      columns_.push_back({entry.first});
  }

  json values = json::array();
  for (Column& column : columns_) {
    const auto moved = step.amounts.find(column.series);

    values.push_back(moved != step.amounts.end() ? value_of(moved->second, step.length, column.unwritten_time)
                                                 : json());
  }
  // They are repeated once a minute, so that one damaged line cannot cost the rest of the run.
  constexpr unsigned kStepsBetweenRepeats = 600;
  if (columns_.size() > known) ++layout_;
  if (steps_++ % kStepsBetweenRepeats == 0 || columns_.size() > known) {
    json names = json::array();
    for (const Column& column : columns_) names.push_back(column_name(column.series));
    write_entry({{"columns", names}, {"layout", layout_}});
  }
  const double until = std::round(to_seconds(stepper_.last().taken - started_) * 1e6) / 1e6;
  write_entry(
      {{"from", std::exchange(written_until_, until)}, {"until", until}, {"layout", layout_}, {"values", values}});
}

void RecordingWriter::add(run::Reading reading) {
  if (reading.taken <= stepper_.last().taken) return;
  remark_on_new_trouble(reading);
  const run::Step step = stepper_.step_to(std::move(reading));
  write_changed_paths();
  write_step(step);
}

void RecordingWriter::add(const std::vector<CpuSample>& samples) {
  constexpr std::size_t kMostSamplesInALine = 1000;
  for (std::size_t first = 0; first < samples.size(); first += kMostSamplesInALine) {
    std::map<run::SampledFunction, std::map<std::pair<std::int64_t, int>, int>> counts;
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
