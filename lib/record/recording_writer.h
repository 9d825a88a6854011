#pragma once

#include <functional>
#include <set>

#include "analysis/run.h"
#include "analysis/tally.h"
#include "host/json.h"

namespace pciemon::record {

/// What a CPU was running at one moment.
struct CpuSample {
  TimePoint time;
  int socket = 0;
  analysis::SampledFunction function;
};

/// Turns readings into the lines of a recording. Each call hands whole lines to `write`, so what has been written
/// opens whatever happens next.
class RecordingWriter {
 public:
  using Write = std::function<void(std::string_view)>;

  RecordingWriter(Write write, const analysis::RunTitle& title, analysis::Reading start);

  /// Ends a step.
  void add(analysis::Reading reading);
  void add(const std::vector<CpuSample>& samples);
  void remark(const std::string& text);
  void finish(std::optional<int> exit_status);

 private:
  using Rates = std::map<std::string, std::optional<double>>;

  void write_entry(const nlohmann::json& entry);
  void remark_on_new_trouble(const analysis::Reading& reading);
  void write_changed_paths(const analysis::Reading& reading);
  void add_port_rates(const std::vector<analysis::PortSummary>& interval, Rates& rates);
  void write_step(const Rates& rates);

  Write write_;
  TimePoint started_;
  analysis::Tally tally_;
  std::map<std::string, analysis::Path> paths_;
  std::set<std::string> troubles_;
  std::map<std::string, double> bytes_written_;  ///< By series.
  std::vector<std::string> columns_;
  int layout_ = 0;
  unsigned steps_ = 0;
  double written_until_ = 0;
};

}  // namespace pciemon::record
