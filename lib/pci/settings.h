#pragma once

#include <optional>

#include "pci/tree.h"

/// What firmware and the kernel have set up that can throttle a link (include/uapi/linux/pci_regs.h).
namespace pciemon::pci {

struct FunctionSettings {
  int payload_bytes = 0;  ///< Max Payload Size: the most data in one packet.
  int best_payload_bytes = 0;
  int read_request_bytes = 0;  ///< Max Read Request Size.
  bool extended_tags = false;  ///< With them, 256 reads can be in flight instead of 32.
  bool supports_extended_tags = false;
  bool aspm_l0s = false;
  bool aspm_l1 = false;
  bool redirects_peers = false;  ///< Access Control Services send traffic between peers up through the root port.
};

struct LinkSettings {
  FunctionSettings upper;
  FunctionSettings lower;  ///< Of the first function, with the best payload size that all functions support.
};

/// Of the link below a port. Absent without CAP_SYS_ADMIN, and if a read would wake either end.
std::optional<LinkSettings> read_link_settings(const FileTree& sysfs, const Tree& tree, const Function& upper);

}  // namespace pciemon::pci
