#pragma once

#include "model/snapshot.h"

/// The devices' own figures, summed over their sources. A card's Ethernet and RDMA counters do not overlap.
namespace pciemon::analysis {

/// Over the last round of readings. Absent for a device without counters.
std::optional<PerDirection<double>> own_rates(const Snapshot& snapshot, pci::Address device);

/// What a device moved between the figures of two snapshots. Absent unless both have a reading, and a different one, of
/// each source.
std::optional<PerDirection<Progress>> own_progress(const std::vector<DeviceTraffic>& before,
                                                   const std::vector<DeviceTraffic>& after, pci::Address device);

}  // namespace pciemon::analysis
