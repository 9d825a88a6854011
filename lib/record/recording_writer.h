#pragma once

#include <functional>
#include <set>

#include "host/json.h"
#include "run/reading.h"
#include "run/timeline.h"

namespace pciemon::record {

/// What a CPU was running at one moment.
struct CpuSample {
  TimePoint time;
  int socket = 0;
  run::SampledFunction function;
};

/// Turns readings into the lines of a recording. Each call hands whole lines to `write`, so what has been written
/// opens whatever happens next.
class RecordingWriter {
 public:
  using Write = std::function<void(std::string_view)>;

  RecordingWriter(Write write, const run::RunTitle& title, run::Reading start);

  /// Ends a step.
  void add(run::Reading reading);
  void add(const std::vector<CpuSample>& samples);
  void remark(const std::string& text);
  void finish(std::optional<int> exit_status);

 private:
  struct Column {
    run::SeriesKey series;
    Duration unwritten_time{};  ///< By which the values so far stand for more than was written.
  };

  void write_entry(const nlohmann::json& entry);
  void remark_on_new_trouble(const run::Reading& reading);
  void write_changed_paths();
  void write_step(const run::Step& step);

  Write write_;
  TimePoint started_;
  run::Stepper stepper_;
  run::Paths written_paths_;
  std::set<std::string> troubles_;
  std::vector<Column> columns_;
  std::set<run::SeriesKey> series_with_a_column_;
  int layout_ = 0;
  unsigned steps_ = 0;
  double written_until_ = 0;
};

}  // namespace pciemon::record
