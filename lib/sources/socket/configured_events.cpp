#include "socket/configured_events.h"

#include <fmt/format.h>

#include "host/error.h"
#include "perf/libpfm.h"

namespace pciemon::sources {
namespace {

std::string name_of_pmu_type(const FileTree& sysfs, std::uint32_t type) {
  for (const auto& name : sysfs.list(perf::kPmuFolder)) {
    if (sysfs.read_integer<std::uint32_t>(fmt::format("{}/{}/type", perf::kPmuFolder, name)) == type) return name;
  }
  return fmt::format("type {}", type);
}

}  // namespace

std::vector<SocketGroup> plan_configured_event(const FileTree& sysfs, const sampling::CustomEvent& custom) {
  std::optional<perf::NamedEvent> named;
  if (!custom.libpfm_name.empty()) named = perf::encode_for_this_machine(custom.libpfm_name);
  std::string family = named ? name_of_pmu_type(sysfs, named->pmu_type) : custom.pmu;
  if (named && !perf::names_one_unit(custom.libpfm_name)) family = perf::family_of(family);
  const auto pmus = family.starts_with("uncore_") ? perf::find_pmus(sysfs, family) : std::vector<perf::Pmu>{};
  if (pmus.empty()) throw Error(fmt::format("'{}' is not an uncore PMU of this machine", family));
  std::vector<SocketGroup> groups;
  groups.reserve(pmus.size());
  for (const perf::Pmu& pmu : pmus)
    groups.push_back({pmu, {{.event = named ? named->event : perf::encode(pmu, custom.fields), .name = custom.name}}});
  return groups;
}

}  // namespace pciemon::sources
