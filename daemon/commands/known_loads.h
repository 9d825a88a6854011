#pragma once

#include "host/file_tree.h"
#include "verify/experiment.h"

/// The loads of `verify` for this machine.
namespace pciemon::commands {

/// For each drive, GPU and RDMA card, and for the memory of each socket. `scratch_folder` may be empty. Throws Error if
/// it is on no single drive.
std::vector<verify::Load> known_loads(const FileTree& sysfs, const Machine& machine, const verify::Gauges& gauges,
                                      const std::string& scratch_folder);

/// For each root port whose cards none of those can load.
std::vector<verify::Load> found_traffic(const Machine& machine, const std::vector<verify::Load>& known);

}  // namespace pciemon::commands
