#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/snapshot.h"

/// What a link's settings allow, and which of them are faults.
namespace pciemon::analysis {

/// The most payload a second that the link carries one way in this mode. Absent unless its payload size is known.
std::optional<double> payload_ceiling(const pci::Link& link, const pci::LinkMode& mode);

/// The lowest ceiling among the links that all of a port's traffic crosses, each in its working mode.
std::optional<double> payload_ceiling(const Port& port);

/// "payload 256 B, read requests 512 B, extended tags, ASPM off". Empty if they are not known.
std::string settings_text(const pci::Link& link);

/// ASPM, the IOMMU's mode and a small read request size are choices, and never among these.
std::vector<Problem> settings_faults(const Snapshot& snapshot, const Port& port);

}  // namespace pciemon::analysis
