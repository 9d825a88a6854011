#pragma once

#include <string>

#include "model/machine.h"

/// The file in which the daemon remembers what the traffic has shown about the mapping.
namespace pciemon::record {

inline constexpr int kMappingStateFormat = 1;

/// The findings in the folder, if they were made on this hardware and this kernel, which numbers the stacks. Otherwise
/// there are none. Throws Error for a file that cannot be understood.
TrafficFindings load_mapping_state(const std::string& folder, const Machine& machine, const FileTree& procfs);

/// The text of that file.
std::string mapping_state_text(const Machine& machine, const FileTree& procfs);

std::string mapping_state_path(const std::string& folder);

}  // namespace pciemon::record
