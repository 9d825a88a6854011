#include "load/circumstances.h"

#include <fmt/format.h>

#include <algorithm>
#include <ctime>
#include <fstream>

namespace pciemon::load {
namespace {

struct Cgroup {
  std::string folder;  // In sysfs.
  bool is_version_2 = true;
};

// Its own group and each one above it: in the unified hierarchy, and in version 1's for this controller.
std::vector<Cgroup> cgroups_of_this_process(const FileTree& procfs, std::string_view controller) {
  std::vector<Cgroup> groups;
  const std::string text = procfs.read("self/cgroup").value_or("");
  for (const auto line : split(text, '\n')) {
    const auto fields = split(line, ':');
    if (fields.size() != 3) continue;
    const bool is_version_2 = fields[1].empty();
    if (!is_version_2 && std::ranges::count(split(fields[1], ','), controller) == 0) continue;
    const std::string mount = is_version_2 ? "fs/cgroup" : fmt::format("fs/cgroup/{}", controller);
    for (std::string_view path = fields[2];; path = path.substr(0, path.rfind('/'))) {
      if (path != "/") groups.push_back({fmt::format("{}{}", mount, path), is_version_2});
      if (path.rfind('/') == std::string_view::npos) break;
    }
  }
  return groups;
}

// The number after `key` in a file such as /proc/meminfo or memory.stat.
std::optional<double> keyed_number(const std::string& text, std::string_view key) {
  for (const auto line : split(text, '\n')) {
    if (const auto number = line.starts_with(key) ? parse_quantity(line.substr(key.size())) : std::nullopt)
      return number->value;
  }
  return std::nullopt;
}

}  // namespace

std::optional<MemoryRoom> read_memory_room(const FileTree& sysfs, const FileTree& procfs) {
  std::optional<MemoryRoom> room;
  if (const auto kibibytes = keyed_number(procfs.read("meminfo").value_or(""), "MemAvailable:")) {
    room = {*kibibytes * 1024, "free memory"};
  }
  for (const Cgroup& group : cgroups_of_this_process(procfs, "memory")) {
    const auto number = [&](std::string_view file, std::string_view key = "") {
      return keyed_number(sysfs.read(fmt::format("{}/{}", group.folder, file)).value_or(""), key);
    };
    const auto limit = number(group.is_version_2 ? "memory.max" : "memory.limit_in_bytes");
    if (!limit) continue;
    const auto usage = number(group.is_version_2 ? "memory.current" : "memory.usage_in_bytes");
    const auto reclaimable = number("memory.stat", group.is_version_2 ? "inactive_file " : "total_inactive_file ");
    const double used = usage.value_or(0) - reclaimable.value_or(0);
    if (!room || *limit - used < room->bytes) room = {std::max(*limit - used, 0.0), "the cgroup's memory limit"};
  }
  return room;
}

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

// The fields are user, nice, system, idle, iowait, irq, softirq and steal, in hundredths of a second. See proc_stat(5).
CpuTimes read_cpu_times(const std::vector<Cpu>& cpus) {
  CpuTimes times{.own = static_cast<double>(std::clock()) / CLOCKS_PER_SEC};
  std::ifstream file("/proc/stat");
  for (std::string line; std::getline(file, line) && line.starts_with("cpu");) {
    const auto words = split(line, ' ');
    if (words.size() < 9 || std::ranges::count(cpus, parse_integer<int>(words[0].substr(3)), &Cpu::number) == 0)
      continue;
    for (std::size_t field = 1; field <= 8; ++field) {
      const double seconds = static_cast<double>(parse_integer<std::uint64_t>(words[field]).value_or(0)) / 100;
      times.all += seconds;
      if (field != 4 && field != 5) times.busy += seconds;
    }
  }
  return times;
}

std::optional<std::string> taken_by_others(const CpuTimes& before, const CpuTimes& after) {
  constexpr double kTellingShare = 0.1;
  constexpr double kLeastSeconds = 0.1;  // the kernel counts whole ticks
  const double taken = (after.busy - before.busy) - (after.own - before.own);
  const double all = after.all - before.all;
  if (taken < std::max(kLeastSeconds, kTellingShare * all)) return std::nullopt;
  return fmt::format("Other work took {:.0f} % of these CPUs' time, so this host can do more.", 100 * taken / all);
}

std::string read_cpu_name(const FileTree& procfs) {
  const std::string text = procfs.read("cpuinfo").value_or("");
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with("model name")) return printable(trim(line.substr(line.find(':') + 1)));
  }
  return {};
}

}  // namespace pciemon::load
