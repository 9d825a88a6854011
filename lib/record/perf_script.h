#pragma once

#include <optional>
#include <string_view>

#include "run/timeline.h"

namespace pciemon::record {

/// The fields that parse_perf_script_line() needs from `perf script -F`.
inline constexpr const char* kPerfScriptFields = "comm,cpu,time,ip,sym,dso";

struct PerfSample {
  TimePoint time;
  int cpu = 0;
  run::SampledFunction function;
};

/// "     fio [003] 1234.567890:  ffffffff81000000 do_syscall_64 ([kernel.kallsyms])". Absent for any other line, and
/// for a CPU that was idle.
std::optional<PerfSample> parse_perf_script_line(std::string_view line);

}  // namespace pciemon::record
