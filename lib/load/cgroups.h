#pragma once

#include <optional>
#include <string>
#include <vector>

#include "host/file_tree.h"

namespace pciemon::load {

struct Cgroup {
  std::string folder;  ///< In sysfs.
  bool is_version_2 = true;
};

/// Its own group and each one above it: in the unified hierarchy, and in version 1's for this controller.
std::vector<Cgroup> cgroups_of_this_process(const FileTree& procfs, std::string_view controller);

/// The number after `key` in a file such as /proc/meminfo or memory.stat.
std::optional<double> keyed_number(const std::string& text, std::string_view key);

}  // namespace pciemon::load
