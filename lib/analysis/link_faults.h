#pragma once

#include "model/fault.h"
#include "model/snapshot.h"

/// What a link should be, and what is wrong with it. Views and metrics ask here, and the rules add traffic and time.
namespace pciemon::analysis {

/// The best that both ends allow, unless the configuration or the board's own wiring sets the width.
pci::LinkMode expected_mode(const pci::Link& link);

bool is_narrowed(const pci::Link& link);

/// The devices below a link, with their slot: "nvme0 in slot 4 (0000:b1:00.0)".
std::string label_of(const Machine& machine, const Port& port, const pci::Link& link);

/// The same, with the model and serial number of a card.
std::string part_at(const Machine& machine, const Port& port, const pci::Link& link);
/// "Gen4 x8", or a word such as "asleep" or "DOWN".
std::string state_text(const pci::Link& link);

/// A GPU lowers its speed when it is idle, so its low speed is a fault only under load.
std::vector<Fault> link_faults(const Snapshot& snapshot, const Port& port);
std::vector<Fault> missing_devices(const Machine& machine);
/// Both kinds, for the whole machine.
std::vector<Fault> all_faults(const Snapshot& snapshot);
/// Those of them that are present.
std::vector<Fault> present_faults(const Snapshot& snapshot);

}  // namespace pciemon::analysis
