#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <ctime>

#include "host/error.h"
#include "host/file_tree.h"
#include "metrics/collectors.h"

namespace pciemon::metrics {
namespace {

double read_clock(clockid_t clock) noexcept {
  timespec time{};
  ::clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

const double kStartTime = read_clock(CLOCK_REALTIME);

std::optional<double> count_descriptors(const FileTree& self) {
  // Since Linux 6.2 the folder's size is the count, which saves listing thousands of perf events.
  struct stat folder {};
  if (::stat("/proc/self/fd", &folder) == 0 && folder.st_size > 0) return static_cast<double>(folder.st_size);
  const auto listed = self.list("fd").size();
  return listed > 0 ? std::optional(static_cast<double>(listed - 1)) : std::nullopt;  // the listing had one open
}

void read_memory(const FileTree& self, ProcessUsage& usage) {
  const std::string statm = self.read("statm").value_or("");
  if (const auto pages = split(statm, ' '); pages.size() >= 2) {
    const auto bytes = [](std::string_view text) -> std::optional<double> {
      const auto count = parse_integer<std::int64_t>(text);
      return count ? std::optional(static_cast<double>(*count * ::sysconf(_SC_PAGESIZE))) : std::nullopt;
    };
    usage.virtual_bytes = bytes(pages[0]);
    usage.resident_bytes = bytes(pages[1]);
  }
}

}  // namespace

ProcessUsage read_process_usage() {
  const DiskTree self("/proc/self");
  ProcessUsage usage;
  usage.cpu_seconds = read_clock(CLOCK_PROCESS_CPUTIME_ID);
  usage.start_time = kStartTime;
  if (rlimit limit{}; ::getrlimit(RLIMIT_NOFILE, &limit) == 0)
    usage.descriptor_limit = static_cast<double>(limit.rlim_cur);
  try {
    usage.open_descriptors = count_descriptors(self);
    read_memory(self, usage);
  } catch (const Error&) {
    // With no descriptor to spare, these figures stay absent, and the rest of the scrape is still served.
  }
  return usage;
}

void add_process_metrics(Families& families, const ProcessUsage& usage) {
  families.counter("process_cpu_seconds_total", {}, "User and system CPU time spent.").add({}, usage.cpu_seconds);
  families.gauge("process_resident_memory_bytes", {}, "Resident memory size.").add({}, usage.resident_bytes);
  families.gauge("process_virtual_memory_bytes", {}, "Virtual memory size.").add({}, usage.virtual_bytes);
  families.gauge("process_open_fds", {}, "Open file descriptors.").add({}, usage.open_descriptors);
  families.gauge("process_max_fds", {}, "The limit on open file descriptors.").add({}, usage.descriptor_limit);
  families.gauge("process_start_time_seconds", {}, "When the process started, in Unix time.").add({}, usage.start_time);
}

}  // namespace pciemon::metrics
