#pragma once

#include <set>

#include "model/host_figure.h"
#include "model/place.h"

namespace pciemon {

/// What `verify` has found with loads of known size. It outweighs the probe and the traffic.
struct Proofs {
  std::map<pci::Address, MeasuredPlace> places;  ///< By root port.

  /// What NVML counted for each byte of payload, by GPU. The rest is headers.
  std::map<pci::Address, double> proved_gpu_counts;
  std::set<pci::Address> to_try_again;  ///< The cards whose loads failed for a passing reason.

  // What is withheld.
  std::set<StackId> wrong_stacks;
  std::set<pci::Address> wrong_own_counts;
  std::set<HostFigure> wrong_host_figures;
  bool mmio_reads_repeat_dma_reads = false;

  bool operator==(const Proofs&) const = default;
};

}  // namespace pciemon
