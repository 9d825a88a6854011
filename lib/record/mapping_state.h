#pragma once

#include <string>

#include "host/json.h"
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

/// What a saved measurement holds for: the kernel, the CPU, its stacks and the cards.
std::vector<std::string> describe_hardware(const Machine& machine, const FileTree& procfs);

Json findings_to_json(const TrafficFindings& findings);
/// Throws Error for a place that the machine lacks, or an exception of the JSON library.
TrafficFindings findings_from(const nlohmann::json& json, const Machine& machine);

}  // namespace pciemon::record
