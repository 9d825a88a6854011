#include "metrics/collectors.h"

namespace pciemon::metrics {

Collector process_metrics(const ProcessUsage& usage) {
  return Collector([&usage](Families& families) {
    families.declare({"process_cpu_seconds_total", kCounter, {}, "User and system CPU time spent."})
        .add({}, usage.cpu_seconds);
    families.declare({"process_resident_memory_bytes", kGauge, {}, "Resident memory size."})
        .add({}, usage.resident_bytes);
    families.declare({"process_virtual_memory_bytes", kGauge, {}, "Virtual memory size."}).add({}, usage.virtual_bytes);
    families.declare({"process_open_fds", kGauge, {}, "Open file descriptors."}).add({}, usage.open_descriptors);
    families.declare({"process_max_fds", kGauge, {}, "The limit on open file descriptors."})
        .add({}, usage.descriptor_limit);
    families.declare({"process_start_time_seconds", kGauge, {}, "When the process started, in Unix time."})
        .add({}, usage.start_time);
  });
}

}  // namespace pciemon::metrics
