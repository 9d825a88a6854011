#pragma once

#include "model/machine.h"
#include "topology/settings.h"

/// The judgements that a survey adds once the ports have their places. Only the Surveyor calls them.
namespace pciemon::topology {

/// Gives each placed port its trust, and takes its channel from one that is doubted. That channel goes on under the
/// name of its place, so its bytes stay in the totals, and the traffic can still show where the port belongs. Then
/// tells each port without a channel where its bytes are.
void weigh_trust(Machine& machine);

/// Adds a mapping problem for each port that a measurement puts elsewhere, and each setting that has no effect.
void note_mapping_problems(Machine& machine, const Settings& settings);

/// Logs the mapping problems that are new, and each port that its traffic has moved, with the setting that would keep
/// it there.
void log_mapping_changes(const Machine& before, const Machine& after);

/// The one place that decides whether a device's own count is all the traffic of its link. It is if the count suits
/// the device's role, belongs to this link alone, and the kernel lists no other way for the device to move data.
/// `other_ways` come from pci::list_other_ways().
void judge_own_counts(const FileTree& sysfs, const pci::ClassDevicesByFunction& other_ways,
                      const std::set<pci::Address>& counted_gpus, Machine& machine);

/// Gives a port, once its devices and links are known, what is expected of it: the meaning of "busy", and any
/// configured widths.
void apply_usage(const Settings& settings, Port& port);

/// Names the ports, and sees to it that no two devices and no two ports have the same name. A configured name stays as
/// it is.
void name_ports(const Settings& settings, std::vector<Port>& ports);

}  // namespace pciemon::topology
