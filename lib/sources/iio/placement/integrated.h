#pragma once

#include "iio/generation.h"
#include "pci/tree.h"

/// Devices that make IIO traffic without a CPU root port: the chipset, accelerators and VMD.
namespace pciemon::iio {

/// The LPC or eSPI bridge on this root bus, which marks the bus of the chipset; null on any other.
const pci::Function* find_chipset(const pci::Tree& tree, pci::Bus bus);

bool is_chipset_bridge(const pci::Function& function);

/// Whether a function on a root bus is neither a device nor the mark of a chipset.
bool is_plumbing(const pci::Function& function);

/// Whether a function on the chipset's root bus is a root port or controller of the chipset rather than of the CPU.
bool belongs_to_chipset(const pci::Function& function, const pci::Function& chipset, const Generation& generation);

/// DSA, IAA or the older CBDMA, which lie on the root bus of their stack.
bool is_dma_engine(const pci::Function& function);

/// DSA, IAA, QAT, DLB or the older DMA engines.
bool is_accelerator(const pci::Function& function);

bool is_vmd_controller(const pci::Function& function);

/// The part that the generation's rule gives a CPU root port.
std::optional<int> part_of_root_port(pci::Address port, const Generation& generation);

}  // namespace pciemon::iio
