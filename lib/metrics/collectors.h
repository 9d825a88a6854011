#pragma once

#include "metrics/collector.h"

/// A collector for each subject. Each is defined in a file of its name, and must not outlive its arguments.
namespace pciemon::metrics {

/// What this process costs. It is real even when the machine is simulated.
struct ProcessUsage {
  std::optional<double> cpu_seconds;
  std::optional<double> resident_bytes;
  std::optional<double> virtual_bytes;
  std::optional<double> open_descriptors;
  std::optional<double> descriptor_limit;
  std::optional<double> start_time;
};

ProcessUsage read_process_usage();

/// One kernel of the load that the daemon runs.
struct LoadRun {
  struct Result {
    std::string name;
    double bytes_per_second = 0;
    double flops_per_second = 0;
  };

  std::string kernel;
  bool running = false;
  unsigned failures = 0;
  std::optional<double> finished_at{};
  std::vector<Result> results{};
};

using LoadStatus = std::vector<LoadRun>;

Collector traffic_metrics(const Snapshot& snapshot);
Collector host_metrics(const Snapshot& snapshot);
Collector port_metrics(const Snapshot& snapshot);
Collector device_metrics(const Snapshot& snapshot);
Collector link_metrics(const Snapshot& snapshot);
Collector link_figure_metrics(const Snapshot& snapshot);
Collector judgement_metrics(const Snapshot& snapshot);
Collector load_metrics(const LoadStatus& load);
Collector daemon_metrics(const Snapshot& snapshot, bool simulated, std::optional<double> textfile_time);
Collector process_metrics(const ProcessUsage& usage);

}  // namespace pciemon::metrics
