#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "host/descriptor.h"
#include "host/subprocess.h"
#include "record/recording_writer.h"

namespace pciemon {

/// Samples what the CPUs run, through `perf record | perf script`, on the clock of the readings.
class CpuSampler {
 public:
  enum class Scope { kAllCpus, kOwnChildren };

  /// Returns once samples are being taken. Throws Error, with what perf said.
  explicit CpuSampler(Scope scope);

  /// Those that have arrived, which is some seconds after they were taken. It does not wait.
  std::vector<record::CpuSample> take();

  /// Ends the sampling, and returns the rest.
  std::vector<record::CpuSample> finish();

  [[nodiscard]] bool has_ended() const { return has_ended_; }

 private:
  void wait_until_sampling();
  void parse_whole_lines(std::vector<record::CpuSample>& samples);

  Descriptor lifeline_;  ///< perf ends when this is closed, also if we crash.
  Descriptor errors_;
  Descriptor text_;
  std::optional<Subprocess> recorder_;
  std::optional<Subprocess> printer_;
  std::string unparsed_;
  bool has_ended_ = false;
  std::map<int, int> socket_by_cpu_;
};

}  // namespace pciemon
