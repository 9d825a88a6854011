#include "host/version.h"
#include "metrics/metric.h"

namespace pciemon::metrics {
namespace {

using sampling::Statistics;

Metric statistic(std::string name, std::string help, std::uint64_t Statistics::*count) {
  return {std::move(name), Type::kCounter, {}, std::move(help), [count](const Subject& subject, Series& series) {
            series.add({}, static_cast<double>(subject.snapshot.statistics.*count));
          }};
}

Metric process(std::string name, Type type, std::string help, std::optional<double> ProcessUsage::*value) {
  return {std::move(name), type, {}, std::move(help), [value](const Subject& subject, Series& series) {
            series.add({}, subject.process.*value);
          }};
}

void declare_sampling(Catalog& catalog) {
  catalog.push_back({"pciemon_sampling_errors_total",
                     Type::kCounter,
                     {"reason"},
                     "Readings that were dropped: an impossible_count above the link's maximum rate, a failed_read, or "
                     "an assist_disagreement between the free-running counter and the DMA writes.",
                     [](const Subject& subject, Series& series) {
                       const Statistics& statistics = subject.snapshot.statistics;
                       series.add({"impossible_count"}, static_cast<double>(statistics.impossible_counts));
                       series.add({"failed_read"}, static_cast<double>(statistics.failed_reads));
                       series.add({"assist_disagreement"}, static_cast<double>(statistics.assist_disagreements));
                     }});
  catalog.push_back({"pciemon_sampling_duration_seconds_total",
                     Type::kCounter,
                     {},
                     "Time that the sampling loop spent working, waits for the kernel included.",
                     [](const Subject& subject, Series& series) {
                       series.add({}, to_seconds(subject.snapshot.statistics.duration));
                     }});
  catalog.push_back(statistic("pciemon_samples_total", "Sub-second samples taken.", &Statistics::samples));
  catalog.push_back(statistic("pciemon_missed_intervals_total",
                              "Intervals that passed without a snapshot, because the process did not run.",
                              &Statistics::missed_intervals));
  catalog.push_back(
      statistic("pciemon_sampling_wakeups_total", "Times that the sampling loop woke.", &Statistics::wakeups));
  catalog.push_back(
      statistic("pciemon_perf_calls_total", "System calls on open perf events.", &Statistics::perf_calls));
}

void declare_process(Catalog& catalog) {
  catalog.push_back(process("process_cpu_seconds_total", Type::kCounter, "User and system CPU time spent.",
                            &ProcessUsage::cpu_seconds));
  catalog.push_back(
      process("process_resident_memory_bytes", Type::kGauge, "Resident memory size.", &ProcessUsage::resident_bytes));
  catalog.push_back(
      process("process_virtual_memory_bytes", Type::kGauge, "Virtual memory size.", &ProcessUsage::virtual_bytes));
  catalog.push_back(
      process("process_open_fds", Type::kGauge, "Open file descriptors.", &ProcessUsage::open_descriptors));
  catalog.push_back(
      process("process_max_fds", Type::kGauge, "The limit on open file descriptors.", &ProcessUsage::descriptor_limit));
  catalog.push_back(process("process_start_time_seconds", Type::kGauge, "When the process started, in Unix time.",
                            &ProcessUsage::start_time));
}

}  // namespace

void declare_daemon_metrics(Catalog& catalog) {
  catalog.push_back({"pciemon_build_info",
                     Type::kGauge,
                     {"version", "simulated"},
                     "The version of pciemon, and whether all its data comes from the simulator.",
                     [](const Subject& subject, Series& series) {
                       series.add({version(), subject.simulated ? "true" : "false"}, 1);
                     }});
  catalog.push_back(
      {"pciemon_counters_up",
       Type::kGauge,
       {},
       "1 if every IIO stack is counted. Otherwise the log gives the cause and the remedy.",
       [](const Subject& subject, Series& series) { series.add({}, subject.snapshot.counters_up ? 1 : 0); }});
  declare_sampling(catalog);
  declare_process(catalog);
}

}  // namespace pciemon::metrics
