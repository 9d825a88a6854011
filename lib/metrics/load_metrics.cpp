#include "metrics/collectors.h"

namespace pciemon::metrics {

void add_load_metrics(Families& families, const LoadStatus& load) {
  Family& running =
      families.gauge("pciemon_load_running", {"kernel"}, "1 while this kernel of the configured load runs.");
  Family& bytes = families.gauge("pciemon_load_bytes_per_second", {"kernel", "name"},
                                 "Memory bandwidth in the kernel's last run, at idle priority.");
  Family& flops = families.gauge("pciemon_load_flops_per_second", {"kernel", "name"},
                                 "Arithmetic in the kernel's last run, at idle priority.");
  Family& finished = families.gauge("pciemon_load_last_success_timestamp_seconds", {"kernel"},
                                    "When those results were measured, in Unix time.");
  Family& failures =
      families.counter("pciemon_load_failures_total", {"kernel"}, "Runs that gave no result. The log has the cause.");
  for (const LoadRun& run : load) {
    running.add({run.kernel}, run.running ? 1 : 0);
    finished.add({run.kernel}, run.finished_at);
    failures.add({run.kernel}, run.failures);
    for (const LoadRun::Result& result : run.results) {
      if (result.bytes_per_second > 0) bytes.add({run.kernel, result.name}, result.bytes_per_second);
      if (result.flops_per_second > 0) flops.add({run.kernel, result.name}, result.flops_per_second);
    }
  }
}

}  // namespace pciemon::metrics
