#pragma once

#include "pci/link.h"

namespace pciemon::pci {

/// The links from a root port to its devices, from the top, with all that the PCI tree and sysfs say of them.
/// `previous` supplies what cannot be read now, such as the maxima of ends that sleep.
std::vector<Link> read_links(const FileTree& sysfs, const Tree& tree, const Function& root_port,
                             const std::vector<Link>& previous);

}  // namespace pciemon::pci
