#pragma once

#include <optional>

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

}  // namespace pciemon::metrics
