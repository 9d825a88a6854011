#pragma once

#include <string>
#include <vector>

#include "load/kernels.h"

namespace pciemon::config {

class YamlValue;

struct ScheduledKernel {
  std::string name;
  load::CommonOptions options;

  bool operator==(const ScheduledKernel&) const = default;
};

/// The `load` section: kernels that the daemon runs one after another.
struct LoadSettings {
  std::vector<ScheduledKernel> kernels;
  std::optional<Duration> every;  ///< If absent, the kernels run once, when the daemon starts.

  bool operator==(const LoadSettings&) const = default;
};

/// Throws Error with the file, the line and the accepted form.
LoadSettings read_load_settings(const YamlValue& section);

/// The command line, from "pciemon" on, of a child that runs the kernel at idle priority and prints its report as JSON.
/// load::rows_from_json reads that report.
std::vector<std::string> child_arguments(const ScheduledKernel& kernel);

}  // namespace pciemon::config
