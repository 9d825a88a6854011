#pragma once

#include "load/kernels.h"
#include "model/machine.h"

/// Where the load generator meets the machine's devices.
namespace pciemon::commands {

/// The files in /dev of a device's disks. Empty ones, such as a card reader's, are left out.
std::vector<std::string> disks_of(const FileTree& sysfs, const pci::Device& device);

/// The same without a USB stick, an optical drive or a BMC's virtual media, which are no part of the node.
std::vector<std::string> fixed_disks_of(const FileTree& sysfs, const pci::Device& device);

/// The drive that holds this file or is this device, and its port. Both are null for a RAID of several drives.
std::pair<const Port*, const pci::Device*> drive_that_holds(const FileTree& sysfs, const Machine& machine,
                                                            const std::string& path);

/// The one choice of a card's load, for `verify`, `identify` and `check`: transfers to and from a GPU, an RDMA card's
/// loop, or reads of a drive. None changes any data. Absent for any other device.
std::optional<load::KernelOptions> load_for(const FileTree& sysfs, const pci::Device& device);

/// Replaces each word that is no file, and is a drive's name, address or class, by that drive's disks.
std::vector<std::string> resolve_drive_names(const FileTree& sysfs, const Machine& machine,
                                             const std::vector<std::string>& words);

/// Gives the row of each path the ceiling of its drive's link, and its share of that.
void add_link_shares(const FileTree& sysfs, const Machine& machine, const std::vector<std::string>& paths,
                     load::Report& report);

}  // namespace pciemon::commands
