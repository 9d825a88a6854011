#pragma once

#include "pci/link.h"

namespace pciemon::pci {

/// The links from a root port to its devices, from the top, with all that the PCI tree and sysfs say of them.
/// `previous` supplies what cannot be read now, such as the maxima of ends that sleep.
std::vector<Link> read_links(const FileTree& sysfs, const Tree& tree, const Function& root_port,
                             const std::vector<Link>& previous);

/// A hypervisor may put a card that it passes through directly on a root bus. Only the card's end of its link shows
/// then, and the best that it has been seen to do stands for the other end. Absent if the card reports no link.
std::optional<Link> read_link_without_a_port(const FileTree& sysfs, const Function& card,
                                             const std::vector<Link>& previous);

}  // namespace pciemon::pci
