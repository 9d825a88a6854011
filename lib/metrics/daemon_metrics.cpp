#include "host/version.h"
#include "metrics/collectors.h"

namespace pciemon::metrics {
namespace {

void add_daemon_state(Families& families, const Snapshot& snapshot, bool simulated) {
  families
      .declare({"pciemon_build_info",
                kGauge,
                {"version", "simulated"},
                "The version of pciemon, and whether all its data comes from the simulator."})
      .add({std::string(version()), simulated ? "true" : "false"}, 1);
  families
      .declare({"pciemon_counters_up",
                kGauge,
                {},
                "1 if every IIO stack is counted. Otherwise the log gives the cause and the remedy."})
      .add({}, snapshot.counters_up() ? 1 : 0);
}

void add_sampling_statistics(Families& families, const Statistics& statistics) {
  Family& errors = families.declare({"pciemon_sampling_errors_total",
                                     kCounter,
                                     {"reason"},
                                     "Readings that were dropped: an impossible_count above the link's maximum rate, a "
                                     "failed_read, or an assist_disagreement between a proxy and the byte counter."});
  errors.add({"impossible_count"}, statistics.impossible_counts);
  errors.add({"failed_read"}, statistics.failed_reads);
  errors.add({"assist_disagreement"}, statistics.assist_disagreements);
  const auto counter = [&](const char* name, const char* help, std::optional<double> value) {
    families.declare({name, kCounter, {}, help}).add({}, value);
  };
  counter("pciemon_sampling_duration_seconds_total",
          "Time that the sampling loop spent working, waits for the kernel included.", to_seconds(statistics.duration));
  counter("pciemon_samples_total", "Sub-second samples taken.", statistics.samples);
  counter("pciemon_missed_intervals_total",
          "Intervals that passed without a snapshot, because the process did not run.", statistics.missed_intervals);
  counter("pciemon_sampling_wakeups_total", "Times that the sampling loop woke.", statistics.wakeups);
  counter("pciemon_perf_calls_total", "System calls on open perf events.", statistics.perf_calls);
  counter("pciemon_perf_enables_total",
          "Times that a group of events was switched on. Each makes the kernel reprogram the unit.",
          statistics.enables);
}

}  // namespace

Collector daemon_metrics(const Snapshot& snapshot, bool simulated) {
  return Collector([&snapshot, simulated](Families& families) {
    add_daemon_state(families, snapshot, simulated);
    add_sampling_statistics(families, snapshot.statistics);
  });
}

}  // namespace pciemon::metrics
