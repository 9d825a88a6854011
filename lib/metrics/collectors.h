#pragma once

#include "metrics/collector.h"

/// A function for each subject, in a file of its name. It declares every metric, whether or not that has series now.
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

void add_traffic_metrics(Families& families, const Snapshot& snapshot);
void add_host_metrics(Families& families, const Snapshot& snapshot);
void add_port_metrics(Families& families, const Snapshot& snapshot);
void add_device_metrics(Families& families, const Snapshot& snapshot);
void add_link_metrics(Families& families, const Snapshot& snapshot);
void add_link_figure_metrics(Families& families, const Snapshot& snapshot);
void add_judgement_metrics(Families& families, const Snapshot& snapshot);
void add_load_metrics(Families& families, const LoadStatus& load);
void add_daemon_metrics(Families& families, const Snapshot& snapshot, bool simulated,
                        std::optional<double> textfile_time);
void add_process_metrics(Families& families, const ProcessUsage& usage);

}  // namespace pciemon::metrics
