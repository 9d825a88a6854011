#include "host/cpu.h"

#include <fmt/format.h>

namespace pciemon {
namespace {

std::optional<unsigned> hex_after(std::string_view text, std::string_view key) {
  const auto start = text.find(key);
  if (start == std::string_view::npos) return std::nullopt;
  return parse_integer<unsigned>(text.substr(start + key.size(), 4), 16);
}

std::optional<int> topology_number(const FileTree& sysfs, int cpu, std::string_view name) {
  const auto number = sysfs.read_integer<int>(fmt::format("devices/system/cpu/cpu{}/topology/{}", cpu, name));
  return number >= 0 ? number : std::nullopt;
}

}  // namespace

// The file reads "cpu:type:x86,ven0000fam0006mod008F:feature:,0000,0001,..." (drivers/base/cpu.c). Unlike CPUID, it
// lies behind the sysfs seam.
std::optional<CpuModel> read_cpu_model(const FileTree& sysfs) {
  constexpr unsigned kVendorIntel = 0;
  constexpr unsigned kVendorAmd = 2;
  constexpr std::string_view kHypervisorFeature = ",009F";  // X86_FEATURE_HYPERVISOR, 4 * 32 + 31
  const std::string alias = sysfs.read("devices/system/cpu/modalias").value_or("");
  const auto vendor = hex_after(alias, "x86,ven");
  const auto family = hex_after(alias, "fam");
  const auto model = hex_after(alias, "mod");
  if (!vendor || !family || !model) return std::nullopt;
  return CpuModel{*vendor == kVendorIntel, *family, *model, alias.find(kHypervisorFeature) != std::string::npos,
                  *vendor == kVendorAmd};
}

std::optional<int> socket_of_cpu(const FileTree& sysfs, int cpu) {
  return topology_number(sysfs, cpu, "physical_package_id");
}

int die_id_of_cpu(const FileTree& sysfs, int cpu) { return topology_number(sysfs, cpu, "die_id").value_or(0); }

std::optional<int> socket_of_node(const FileTree& sysfs, int node) {
  std::optional<int> found;
  for (const int cpu :
       parse_number_list(sysfs.read(fmt::format("devices/system/node/node{}/cpulist", node)).value_or(""))) {
    const auto socket = socket_of_cpu(sysfs, cpu);
    if (found && socket && socket != found) return std::nullopt;
    if (socket) found = socket;
  }
  return found;
}

}  // namespace pciemon
