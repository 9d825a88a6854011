#pragma once

#include "devices/gpu_counts.h"
#include "devices/meter.h"
#include "host/file_tree.h"
#include "verify/experiment.h"

/// The loads of `verify` for this machine.
namespace pciemon::commands {

/// None for a card that cannot be loaded.
std::vector<verify::Load> loads_of(const FileTree& sysfs, const Port& port, const pci::Device& device);

/// Those of each card, and for the memory of each socket. Last comes the traffic that is found on each root port, in
/// case those tell nothing of it. `scratch_folder` may be empty. Throws Error if it is on no single drive.
std::vector<verify::Load> known_loads(const FileTree& sysfs, const Machine& machine, const verify::Gauges& gauges,
                                      const std::string& scratch_folder);

/// The devices' own totals, also of those whose counts an earlier run has refuted.
class OwnTotals {
 public:
  explicit OwnTotals(const FileTree& sysfs)
      : sysfs_(sysfs), class_devices_(pci::assign_to_functions(sysfs, pci::list_class_devices(sysfs))) {}

  /// Without this, GPUs have no totals.
  void read_gpus_from(devices::GpuCounts& counts, const Machine& machine);

  std::optional<PerDirection<double>> operator()(pci::Address device);

 private:
  const FileTree& sysfs_;
  pci::ClassDevicesByFunction class_devices_;
  std::map<pci::Address, devices::Meter> meters_;
  devices::GpuCounts* gpu_counts_ = nullptr;
  std::map<pci::Address, Duration> time_left_out_;  // by GPU
};

}  // namespace pciemon::commands
