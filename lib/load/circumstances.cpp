#include "load/circumstances.h"

#include <fmt/format.h>

#include <algorithm>

#include "load/cgroups.h"

namespace pciemon::load {

double read_throttled_periods(const FileTree& sysfs, const FileTree& procfs) {
  double periods = 0;
  for (const Cgroup& group : cgroups_of_this_process(procfs, "cpu"))
    periods += keyed_number(sysfs.read(group.folder + "/cpu.stat").value_or(""), "nr_throttled ").value_or(0);
  return periods;
}

bool has_read_limit(const FileTree& sysfs, const FileTree& procfs) {
  return std::ranges::any_of(cgroups_of_this_process(procfs, "blkio"), [&](const Cgroup& group) {
    if (!group.is_version_2) return !sysfs.read(group.folder + "/blkio.throttle.read_bps_device").value_or("").empty();
    const std::string limits = sysfs.read(group.folder + "/io.max").value_or("");
    return std::ranges::any_of(split(limits, ' '), [](std::string_view limit) {
      return (limit.starts_with("rbps=") || limit.starts_with("riops=")) && !limit.ends_with("=max");
    });
  });
}

std::optional<std::string> missed_rate(const Work& rate, const std::vector<Row>& rows) {
  constexpr double kCloseEnough = 0.95;
  if (rows.empty()) return std::nullopt;
  const double share =
      rate.bytes > 0 ? rows.back().bytes_per_second / rate.bytes : rows.back().flops_per_second / rate.flops;
  if (share >= kCloseEnough) return std::nullopt;
  return fmt::format("The rate was missed: the run reached {:.2g} % of it.", 100 * share);
}

std::string read_cpu_name(const FileTree& procfs) {
  const std::string text = procfs.read("cpuinfo").value_or("");
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with("model name")) return printable(trim(line.substr(line.find(':') + 1)));
  }
  return {};
}

}  // namespace pciemon::load
