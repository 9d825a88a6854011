#include "iio/placement/integrated.h"

#include <algorithm>
#include <array>

#include "topology/ports.h"

namespace pciemon::iio {
namespace {

constexpr std::uint16_t kIsaBridgeClass = 0x0601;
constexpr std::uint16_t kCoprocessorClass = 0x0b40;  // QAT and DLB
constexpr std::uint16_t kRaidClass = 0x0104;
constexpr std::uint16_t kUsbClass = 0x0c03;

// CBDMA of Skylake and of Ice Lake, then DSA and IAA of Sapphire Rapids and of Xeon 6.
constexpr std::array<std::uint16_t, 6> kDmaEngines{0x2021, 0x0b00, 0x0b25, 0x0cfe, 0x11fb, 0x1216};

bool is_controller(const pci::Function& function) {
  const unsigned base_class = function.class_id.value_or(0) >> 8U;
  return base_class == 0x01 || base_class == 0x02 || function.class_id == kUsbClass;
}

}  // namespace

bool is_chipset_bridge(const pci::Function& function) { return function.class_id == kIsaBridgeClass; }

bool is_plumbing(const pci::Function& function) {
  return topology::only_holds_registers(function) && !is_chipset_bridge(function) && !is_accelerator(function);
}

const pci::Function* find_chipset(const pci::Tree& tree, pci::Bus bus) {
  for (auto entry = tree.lower_bound({bus, 0, 0}); entry != tree.end() && entry->first.bus == bus; ++entry) {
    if (is_chipset_bridge(entry->second)) return &entry->second;
  }
  return nullptr;
}

bool belongs_to_chipset(const pci::Function& function, const pci::Function& chipset, const Generation& generation) {
  // The first root port of the C741 chipset is device 8, a number that CPU root ports have too. A chipset's device IDs
  // share their high byte, which tells the two apart.
  const bool same_family =
      function.device_id && chipset.device_id && *function.device_id >> 8U == *chipset.device_id >> 8U;
  if (!function.is_bridge()) return is_controller(function) && !is_vmd_controller(function);
  return same_family || (generation.first_port_device && !part_of_root_port(function.address, generation));
}

bool is_dma_engine(const pci::Function& function) {
  return !function.parent && function.vendor_id == pci::kVendorIntel &&
         std::ranges::count(kDmaEngines, function.device_id) > 0;
}

bool is_accelerator(const pci::Function& function) {
  return is_dma_engine(function) ||
         (!function.parent && function.vendor_id == pci::kVendorIntel && function.class_id == kCoprocessorClass);
}

// 201d and 28c0 are in the kernel's drivers/pci/controller/vmd.c. Later controllers keep their class and function 5.
bool is_vmd_controller(const pci::Function& function) {
  if (function.is_intel(0x201d) || function.is_intel(0x28c0)) return true;
  return !function.parent && function.vendor_id == pci::kVendorIntel && function.class_id == kRaidClass &&
         function.address.device == 0 && function.address.function == 5;
}

std::optional<int> part_of_root_port(pci::Address port, const Generation& generation) {
  if (!generation.first_port_device || port.function != 0) return std::nullopt;
  const int part = port.device - *generation.first_port_device;
  return part >= 0 && part < generation.port_devices ? std::optional(part) : std::nullopt;
}

}  // namespace pciemon::iio
