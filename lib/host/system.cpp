#include "host/system.h"

#include <fmt/chrono.h>

#include <ctime>

namespace pciemon {

std::string read_kernel_release(const FileTree& procfs) {
  return printable(procfs.read("sys/kernel/osrelease").value_or(""));
}

std::string read_host_name(const FileTree& procfs) {
  return printable(procfs.read("sys/kernel/hostname").value_or(""));
}

std::string utc_time_now() { return fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr))); }

std::vector<std::string> read_process_names(const FileTree& procfs) {
  std::vector<std::string> names;
  for (const std::string& entry : procfs.list("")) {
    if (const auto name = parse_integer<int>(entry) ? procfs.read(entry + "/comm") : std::nullopt)
      names.push_back(*name);
  }
  return names;
}

Duration cpu_time_of_this_thread() {
  timespec time{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
}

}  // namespace pciemon
