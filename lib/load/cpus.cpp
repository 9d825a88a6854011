#include "load/cpus.h"

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <map>
#include <set>

#include "host/cpu.h"
#include "host/error.h"

namespace pciemon::load {
namespace {

// Used where sysfs gives no cache size. It errs on the large side: an array that is too large only takes longer, but
// one that is too small would measure the cache.
constexpr std::size_t kAssumedCacheBytes = std::size_t{128} << 20U;

std::optional<int> first_listed(const FileTree& sysfs, const std::string& path) {
  const auto numbers = parse_number_list(sysfs.read(path).value_or(""));
  return numbers.empty() ? std::nullopt : std::optional(numbers.front());
}

Cpu describe_cpu(const FileTree& sysfs, int number) {
  const std::string folder = fmt::format("devices/system/cpu/cpu{}", number);
  Cpu cpu{number, first_listed(sysfs, folder + "/topology/thread_siblings_list").value_or(number), 0, 0, 0};
  for (const auto& name : sysfs.list(folder)) {
    if (name.starts_with("node")) cpu.node = parse_integer<int>(name.substr(4)).value_or(0);
  }
  for (const auto& name : sysfs.list(folder + "/cache")) {
    const std::string cache = fmt::format("{}/cache/{}/", folder, name);
    const std::string text = sysfs.read(cache + "size").value_or("");
    const auto size = parse_quantity(text);
    if (!size || size->unit != "K" || size->value < 1 || sysfs.read(cache + "type") == "Instruction") continue;
    const std::size_t bytes = static_cast<std::size_t>(size->value) * 1024;
    const auto level = sysfs.read_integer<int>(cache + "level");
    if (level == 1) cpu.first_cache_bytes = bytes;
    if (level == 2) cpu.second_cache_bytes = bytes;
    if (bytes <= cpu.last_cache_bytes) continue;
    cpu.last_cache_bytes = bytes;
    cpu.last_cache = first_listed(sysfs, cache + "shared_cpu_list").value_or(number);
  }
  if (cpu.last_cache_bytes == 0) cpu.last_cache_bytes = kAssumedCacheBytes;
  return cpu;
}

// Each of these cores has two multiply-add (FMA) units. Skylake is left out, because its cheaper models have only one
// and sysfs does not tell them apart.
std::optional<double> flops_per_cycle(const CpuModel& cpu) {
  constexpr std::array kAvx512Xeons{0x6aU, 0x8fU, 0xcfU, 0xadU};
  if (cpu.is_intel && cpu.family == 6 && std::ranges::count(kAvx512Xeons, cpu.model) > 0) return 32;
  if (cpu.is_intel && cpu.family == 6 && cpu.model == 0xaf) return 8;  // Sierra Forest's pipes are 128 bits wide
  if (!cpu.is_intel && cpu.family == 0x19) return 16;                  // Zen 3 and Zen 4
  return std::nullopt;
}

}  // namespace

std::vector<int> allowed_cpus() {
  std::array<cpu_set_t, 8> mask{};  // the kernel's most is 8192 CPUs
  if (::sched_getaffinity(0, sizeof mask, mask.data()) != 0) throw system_failure("read the allowed CPUs", errno);
  std::vector<int> numbers;
  for (std::size_t cpu = 0; cpu < 8 * sizeof mask; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof mask, mask.data())) numbers.push_back(static_cast<int>(cpu));
  }
  return numbers;
}

std::vector<Cpu> describe_cpus(const FileTree& sysfs, const std::vector<int>& numbers) {
  std::map<int, int> seen_on_core;
  std::map<std::pair<int, int>, int> seen_on_cache;
  std::map<std::array<int, 3>, Cpu> by_turn;
  for (const int number : numbers) {
    const Cpu cpu = describe_cpu(sysfs, number);
    const int sibling = seen_on_core[cpu.core]++;
    by_turn[{sibling, seen_on_cache[{sibling, cpu.last_cache}]++, number}] = cpu;
  }
  std::vector<Cpu> cpus;
  cpus.reserve(by_turn.size());
  for (const auto& entry : by_turn) cpus.push_back(entry.second);
  return cpus;
}

std::size_t count_cores(const std::vector<Cpu>& cpus) {
  std::set<int> cores;
  for (const Cpu& cpu : cpus) cores.insert(cpu.core);
  return cores.size();
}

std::size_t last_cache_bytes(const std::vector<Cpu>& cpus) {
  std::set<int> caches;
  std::size_t bytes = 0;
  for (const Cpu& cpu : cpus) {
    if (caches.insert(cpu.last_cache).second) bytes += cpu.last_cache_bytes;
  }
  return bytes;
}

std::optional<double> read_theoretical_peak(const FileTree& sysfs, const std::vector<Cpu>& cpus) {
  const auto model = read_cpu_model(sysfs);
  const auto per_cycle = model ? flops_per_cycle(*model) : std::nullopt;
  const std::string folder = fmt::format("devices/system/cpu/cpu{}/", cpus.front().number);
  const double hertz = std::max(1e3 * sysfs.read_integer<int>(folder + "cpufreq/base_frequency").value_or(0),
                                1e6 * sysfs.read_integer<int>(folder + "acpi_cppc/nominal_freq").value_or(0));
  if (!per_cycle || hertz <= 0) return std::nullopt;
  return theoretical_peak(count_cores(cpus), *per_cycle, hertz);
}

}  // namespace pciemon::load
