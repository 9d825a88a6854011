#include "host/version.h"
#include "metrics/collectors.h"

namespace pciemon::metrics {
namespace {

std::string support_for_counters(const Snapshot& snapshot) {
  const auto absence = snapshot.machine->why_no_counters.value_or(Problem{}).kind;
  if (absence == Problem::Kind::kSwitchedOff) return "off";
  if (absence == Problem::Kind::kHypervisor) return "virtual";
  return absence == Problem::Kind::kProcessor ? "unsupported" : "supported";
}

void add_sampling_statistics(Families& families, const Statistics& statistics, const LoopStatistics& loop) {
  Family& errors = families.counter("pciemon_sampling_errors_total", {"reason"},
                                    "Readings that were dropped: an impossible_count above the link's maximum rate, a "
                                    "failed_read, or an assist_disagreement between a proxy and the byte counter.");
  errors.add({"impossible_count"}, statistics.impossible_counts);
  errors.add({"failed_read"}, statistics.failed_reads);
  errors.add({"assist_disagreement"}, statistics.assist_disagreements);
  const auto counter = [&](const char* name, const char* help, std::optional<double> value) {
    families.counter(name, {}, help).add({}, value);
  };
  counter("pciemon_sampling_duration_seconds_total",
          "Time that the sampling loop spent working, waits for the kernel included.", to_seconds(loop.duration));
  counter("pciemon_samples_total", "Sub-second samples taken.", loop.samples);
  counter("pciemon_missed_intervals_total",
          "Intervals that passed without a snapshot, because the process did not run.", loop.missed_intervals);
  counter("pciemon_sampling_wakeups_total", "Times that the sampling loop woke.", loop.wakeups);
  counter("pciemon_perf_calls_total", "System calls on open perf events.", statistics.perf_calls);
  counter("pciemon_perf_enables_total",
          "Times that a group of events was switched on. Each makes the kernel reprogram the unit.",
          statistics.enables);
}

}  // namespace

void add_daemon_metrics(Families& families, const Snapshot& snapshot, bool simulated,
                        std::optional<double> textfile_time) {
  families
      .gauge("pciemon_build_info", {"version", "revision", "simulated"},
             "The version of pciemon, the commit that it was built from, and whether all its data comes from the "
             "simulator.")
      .add({std::string(version()), std::string(revision()), simulated ? "true" : "false"}, 1);
  const ProcessorInfo& processor = snapshot.machine->processor;
  families
      .gauge("pciemon_host_info", {"cpu", "counters"},
             "The CPU's generation, and whether this host can count PCIe traffic in its CPU: supported, unsupported, "
             "virtual, or off where counting is switched off.")
      .add({std::string(processor.is_known ? processor.name : "other"), support_for_counters(snapshot)}, 1);
  families
      .gauge("pciemon_counters_up", {},
             "1 if every stack of the CPU is counted. Otherwise the log gives the cause and the remedy.")
      .add({}, snapshot.counters_up() ? 1 : 0);
  families.gauge("pciemon_textfile_timestamp_seconds", {}, "When the textfile was written. Only in the textfile.")
      .add({}, textfile_time);
  add_sampling_statistics(families, snapshot.statistics, snapshot.loop);
}

}  // namespace pciemon::metrics
