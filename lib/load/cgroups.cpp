#include "load/cgroups.h"

#include <fmt/format.h>

#include <algorithm>

namespace pciemon::load {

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

std::optional<double> keyed_number(const std::string& text, std::string_view key) {
  for (const auto line : split(text, '\n')) {
    if (const auto number = line.starts_with(key) ? parse_quantity(line.substr(key.size())) : std::nullopt)
      return number->value;
  }
  return std::nullopt;
}

}  // namespace pciemon::load
