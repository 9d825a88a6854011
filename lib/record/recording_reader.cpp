#include "record/recording_reader.h"

#include <fmt/format.h>

#include <cmath>
#include <fstream>

#include "host/error.h"
#include "host/text.h"
#include "record/older_recordings.h"
#include "record/path_json.h"
#include "record/recording.h"
#include "record/versioned_json.h"

namespace pciemon::record {
namespace {

using nlohmann::json;

// What lies beyond these limits is not read.
constexpr std::size_t kLongestLine = std::size_t{4} << 20U;
constexpr std::size_t kMostBytes = std::size_t{1} << 30U;
constexpr std::size_t kMostBytesOfNames = std::size_t{64}
                                          << 20U;  // of paths, columns and remarks; as much again of functions
constexpr std::size_t kMostValuesOfARun = 50'000'000;
constexpr std::size_t kMostPorts = 1024;
constexpr std::size_t kMostHopsOrDevices = 256;
constexpr std::size_t kMostDamagedLines = 10'000;

constexpr double kLongestRunSeconds = 1e8;
constexpr double kShortestStepSeconds = 1e-7;
constexpr double kHighestValue = 1e9;
constexpr double kLongestCatchUpSeconds = 600;  // so that no sum of times overflows

void make_printable(json& entry) {
  for (std::vector<json*> pending{&entry}; !pending.empty();) {
    json& value = *pending.back();
    pending.pop_back();
    if (value.is_string()) value = printable(value.get_ref<const std::string&>());
    if (!value.is_structured()) continue;
    for (json& child : value) pending.push_back(&child);
  }
}

// A value is a rate that stands for its whole step, or such a rate and the seconds that its amount stands for.
std::optional<Progress> amount_of(const json& value, double step_seconds) {
  const bool has_own_time = value.is_array() && value.size() == 2 && value[1].is_number();
  const json& rate = has_own_time ? value[0] : value;
  if (!rate.is_number() || std::abs(rate.get<double>()) >= kHighestValue) return std::nullopt;
  const double seconds = has_own_time ? value[1].get<double>() : step_seconds;
  return Progress{rate.get<double>() * kRecordedUnit * step_seconds,
                  from_seconds(std::clamp(seconds, -kLongestCatchUpSeconds, step_seconds + kLongestCatchUpSeconds))};
}

class RunBuilder {
 public:
  explicit RunBuilder(int format) : format_(format) {}

  // Throws an Error, or an exception of the JSON library, for an entry that makes no sense. An unknown one is skipped.
  void take(std::string_view text) {
    json entry = parse_within_limits(text);
    if (entry.contains("values")) return take_step(entry);
    make_printable(entry);
    if (entry.contains("samples")) return take_samples(entry.at("samples"));
    bytes_of_names_ += text.size();
    if (entry.contains("title")) take_title(entry.at("title"));
    if (entry.contains("path")) take_path(entry.at("path"));
    if (entry.contains("columns")) take_columns(entry);
    if (entry.contains("remark")) run_.remarks.push_back(entry.at("remark"));
    if (entry.contains("exit_status")) {
      entry.at("exit_status").get_to(run_.exit_status);
      has_ended_ = true;
    }
  }

  // The work on a run grows with its steps times its series and hops.
  [[nodiscard]] bool is_full() const {
    return (run_.steps() + 1) * width() > kMostValuesOfARun || bytes_of_names_ > kMostBytesOfNames;
  }

  run::Timeline build(std::size_t damaged_lines, bool is_beyond_limits) && {
    run_.finish();
    if (samples_end_at_) {
      run_.remarks.push_back(fmt::format(
          "There are more CPU samples than a report can hold. These are of the first {:.1f} s.", *samples_end_at_));
    }
    if (damaged_lines > 0)
      run_.remarks.push_back(fmt::format("Damaged lines of the recording are left out: {}.", damaged_lines));
    if (is_beyond_limits) {
      run_.remarks.push_back(
          fmt::format("The recording goes beyond what a report can hold. This is its first {:.1f} s.", run_.seconds()));
    } else if (!has_ended_) {
      run_.remarks.emplace_back("The recording has no end: it was cut short, or is still being written.");
    }
    return std::move(run_);
  }

 private:
  [[nodiscard]] std::size_t width() const {
    constexpr std::size_t kForTheStepItself = 10;
    return kForTheStepItself + std::max(all_columns_.size(), parts_of_paths_);
  }

  void require_room_for(std::size_t more_series) const {
    if (run_.steps() * (width() + more_series) > kMostValuesOfARun) throw Error("too many values");
  }

  void take_title(const json& title) {
    run_.title = {title.at("host"), title.at("processor"), title.at("started"), title.at("command"),
                  title.at("simulated")};
  }

  void take_path(const json& entry) {
    const auto path =
        format_ == 1 ? with_source_from(all_columns_, path_of_format1(entry)) : entry.get<analysis::Path>();
    const auto size_of = [](const analysis::Path& each) {
      std::size_t size = 2 + each.devices.size();
      for (const analysis::Hop& hop : each.hops) size += 1 + hop.devices.size() / 8;
      return size;
    };
    const auto known = run_.paths.find(path.port());
    if ((known == run_.paths.end() && run_.paths.size() == kMostPorts) ||
        std::max(path.hops.size(), path.devices.size()) > kMostHopsOrDevices) {
      throw Error("too many ports or devices");
    }
    if (known != run_.paths.end() && known->second == path) return;
    require_room_for(size_of(path));
    if (known != run_.paths.end()) parts_of_paths_ -= size_of(known->second);
    parts_of_paths_ += size_of(path);
    run_.describe(path);
  }

  void take_columns(const json& entry) {
    const auto names = entry.at("columns").get<std::vector<std::string>>();
    require_room_for(names.size());
    layout_ = entry.at("layout").get<int>();
    const std::size_t known = all_columns_.size();
    columns_.clear();
    for (const std::string& name : names) {
      columns_.push_back(format_ < 3 ? series_of_older_column(name) : series_named(name));
      if (columns_.back()) all_columns_.insert(*columns_.back());
    }
    if (format_ > 1 || all_columns_.size() == known) return;
    for (const auto& port : run_.paths) {
      const analysis::Path path = with_source_from(all_columns_, port.second);
      if (path != port.second) run_.describe(path);
    }
    bytes_of_names_ += parts_of_paths_;
  }

  // Where a step was lost, the next one must not seem to have lasted for both.
  void take_step(const json& entry) {
    const json& values = entry.at("values");
    const double until = entry.at("until");
    if (entry.at("layout") != layout_ || !values.is_array() || values.size() != columns_.size() ||
        !(until > run_.seconds() && until < kLongestRunSeconds)) {
      throw Error("a step that does not follow from the lines before it");
    }
    const double from = entry.at("from");
    if (from > run_.seconds() + kShortestStepSeconds && from < until) run_.add({from_seconds(from) - run_.sum.length});
    run::Step step{from_seconds(until) - run_.sum.length};
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      const auto moved = columns_[i] ? amount_of(values[i], to_seconds(step.length)) : std::nullopt;
      if (!moved) continue;
      // Format 2 has a column for each of a device's sources.
      const auto [sum, is_first] = step.amounts.emplace(*columns_[i], *moved);
      if (!is_first) sum->second = {sum->second.amount + moved->amount, std::min(sum->second.time, moved->time)};
    }
    if (format_ < 3) add_figures(run_.paths, step);
    if (step.length > Duration::zero()) run_.add(std::move(step));
  }

  void take_samples(const json& functions) {
    constexpr std::size_t kBytesForAFunction = 200;
    if (bytes_of_functions_ > kMostBytesOfNames) {
      if (!samples_end_at_) samples_end_at_ = run_.seconds();
      return;
    }
    for (const json& entry : functions) {
      const run::SampledFunction function{entry.at("name"), entry.at("program")};
      const auto [number, is_new] = numbers_.try_emplace(function, run_.functions.size());
      if (is_new) {
        run_.functions.push_back(function);
        bytes_of_functions_ += function.name.size() + function.program.size() + kBytesForAFunction;
      }
      for (const json& row : entry.at("counts")) run_.samples.add({row.at(0), number->second, row.at(1), row.at(2)});
    }
  }

  int format_;
  run::Timeline run_;
  std::vector<std::optional<run::SeriesKey>> columns_;
  std::set<run::SeriesKey> all_columns_;
  int layout_ = 0;
  std::map<run::SampledFunction, std::uint32_t> numbers_;
  std::size_t parts_of_paths_ = 0;
  std::size_t bytes_of_names_ = 0;
  std::size_t bytes_of_functions_ = 0;
  std::optional<double> samples_end_at_;
  bool has_ended_ = false;
};

// A line that is too long comes in pieces, none of which has a fitting checksum.
class LineReader {
 public:
  explicit LineReader(std::istream& file) : file_(file), buffer_(kLongestLine) {}

  std::optional<std::string_view> next() {
    file_.getline(buffer_.data(), std::ssize(buffer_));
    const auto size = static_cast<std::size_t>(file_.gcount());
    if (size == 0) return std::nullopt;
    bytes_ += size;
    const bool had_newline = file_.good();
    if (!file_.eof()) file_.clear();
    return std::string_view(buffer_.data(), had_newline ? size - 1 : size);
  }

  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  std::istream& file_;
  std::vector<char> buffer_;
  std::size_t bytes_ = 0;
};

}  // namespace

run::Timeline read_recording(std::istream& file, const std::string& file_name) {
  LineReader lines(file);
  int format = 0;
  read_versioned_json(lines.next().value_or(""), {file_name, "a recording", kRecordingFormat}, [&](const json& header) {
    format = header.at("format_version");
    if (header.at("format") != kRecordingName) throw Error("not a recording of 'pciemon record'");
  });

  RunBuilder builder(format);
  std::size_t damaged = 0;
  bool is_beyond_limits = false;
  while (const auto line = lines.next()) {
    is_beyond_limits = builder.is_full() || lines.bytes() > kMostBytes || damaged == kMostDamagedLines;
    if (is_beyond_limits) break;
    try {
      builder.take(entry_of(*line));
    } catch (const json::exception&) {
      ++damaged;
    } catch (const Error&) {
      ++damaged;
    }
  }
  return std::move(builder).build(damaged, is_beyond_limits);
}

run::Timeline load_recording(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (file.peek() == EOF && !file.eof()) throw system_failure("read " + path, errno);
  if (file.eof()) throw Error(path + ": the file is empty");
  return read_recording(file, path);
}

}  // namespace pciemon::record
