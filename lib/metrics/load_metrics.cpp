#include "metrics/collectors.h"

namespace pciemon::metrics {
namespace {

void add_load(Families& families, const LoadStatus& load) {
  Family& running = families.declare(
      {"pciemon_load_running", kGauge, {"kernel"}, "1 while this kernel of the configured load runs."});
  Family& bytes = families.declare({"pciemon_load_bytes_per_second",
                                    kGauge,
                                    {"kernel", "name"},
                                    "Memory bandwidth in the kernel's last run, at idle priority."});
  Family& flops = families.declare({"pciemon_load_flops_per_second",
                                    kGauge,
                                    {"kernel", "name"},
                                    "Arithmetic in the kernel's last run, at idle priority."});
  Family& finished = families.declare({"pciemon_load_last_success_timestamp_seconds",
                                       kGauge,
                                       {"kernel"},
                                       "When those results were measured, in Unix time."});
  Family& failures = families.declare(
      {"pciemon_load_failures_total", kCounter, {"kernel"}, "Runs that gave no result. The log has the cause."});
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

}  // namespace

Collector load_metrics(const LoadStatus& load) {
  return Collector([&load](Families& families) { add_load(families, load); });
}

}  // namespace pciemon::metrics
