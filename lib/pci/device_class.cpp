#include "pci/device_class.h"

#include <algorithm>

#include "host/text.h"

namespace pciemon::pci {
namespace {

constexpr unsigned kDisplay = 0x03;

// The IDs are those of pci.ids.
bool is_video_of_a_bmc(const Function& function) {
  // Matrox, whose core is also in iLO, iDRAC and Nuvoton's chips; ASPEED; Huawei; XGI; Silicon Motion. Then the
  // consoles of guests: QEMU's three, virtio, Hyper-V, VMware and Amazon.
  constexpr std::array<std::uint16_t, 12> kMakers{0x102b, 0x1a03, 0x19e5, 0x18ca, 0x126f, 0x1234,
                                                  0x1013, 0x1b36, 0x1af4, 0x1414, 0x15ad, 0x1d0f};
  const bool is_ati_es1000 = function.vendor_id == 0x1002 && function.device_id == 0x515e;
  return function.class_id.value_or(0) >> 8U == kDisplay &&
         (is_ati_es1000 || std::ranges::count(kMakers, function.vendor_id) > 0);
}

bool is_other_part_of_a_bmc(const Function& function) {
  constexpr std::uint16_t kIpmi = 0x0c07;
  const bool is_hpe_ilo = function.vendor_id == 0x103c && function.class_id == 0x0880;
  const bool is_huawei_ibma = function.vendor_id == 0x19e5 && function.device_id == 0x1710;
  return function.class_id == kIpmi || function.vendor_id == 0x1a03 || is_hpe_ilo || is_huawei_ibma;
}

bool manages_a_switch(const Function& function) {
  const unsigned id = function.device_id.value_or(0);
  // Broadcom's pose as SAS controllers. Its switches have the IDs c0xx.
  const bool is_broadcom = function.vendor_id == 0x1000 && (id == 0x00b2 || id == 0x02b2 || id >> 8U == 0xc0);
  const unsigned vendor = function.vendor_id.value_or(0);
  const bool is_switchtec = (vendor == 0x11f8 || vendor == 0x1055) && function.class_id == 0x0580;
  const bool is_nvswitch = vendor == 0x10de && function.class_id == 0x0680;
  return is_broadcom || is_switchtec || is_nvswitch;
}

}  // namespace

std::optional<DeviceClass> parse_device_class(std::string_view name) {
  const auto* found = std::ranges::find(kDeviceClassNames, to_lower(name));
  if (found == kDeviceClassNames.end()) return std::nullopt;
  return static_cast<DeviceClass>(found - kDeviceClassNames.begin());
}

DeviceClass classify(const Function& function) {
  if (is_video_of_a_bmc(function) || is_other_part_of_a_bmc(function) || manages_a_switch(function) ||
      function.manages_a_fabric)
    return DeviceClass::kManagement;
  const unsigned class_id = function.class_id.value_or(0);
  const unsigned base_class = class_id >> 8U;
  if (base_class == 0x01) return DeviceClass::kStorage;
  if (base_class == 0x02) return DeviceClass::kNetwork;
  if (base_class == kDisplay) return DeviceClass::kGpu;
  // Where AMD puts its Instinct GPUs from the MI300 on.
  if (base_class == 0x12) return function.vendor_id == 0x1002 ? DeviceClass::kGpu : DeviceClass::kAccelerator;
  if (class_id == 0x0502) return DeviceClass::kMemory;       // CXL
  if (class_id == 0x0b40) return DeviceClass::kAccelerator;  // co-processor
  if (class_id == 0x0c03) return DeviceClass::kManagement;   // USB
  if (class_id == 0x0c04) return DeviceClass::kStorage;      // Fibre Channel
  if (class_id == 0x0c06) return DeviceClass::kNetwork;      // InfiniBand
  return DeviceClass::kOther;
}

bool is_detachable(ProductId id) {
  // virtio, QEMU, VMware, Microsoft, Google, Amazon, Alibaba and Xen.
  constexpr std::array<std::uint16_t, 8> kClouds{0x1af4, 0x1b36, 0x15ad, 0x1414, 0x1ae0, 0x1d0f, 0x1ded, 0x5853};
  const auto [vendor, device] = id;
  // Amazon's RDMA adapters, local drives, and Inferentia and Trainium chips; and Azure's local drives.
  const unsigned family = device >> 8U;
  const bool is_real_hardware = (vendor == 0x1d0f && (family == 0xef || family == 0xcd || family >> 4U == 7)) ||
                                (vendor == 0x1414 && device == 0xb111);
  return std::ranges::count(kClouds, vendor) > 0 && !is_real_hardware;
}

bool loops_back_in_software(ProductId id) {
  const bool is_omni_path = (id.first == 0x8086 && (id.second == 0x24f0 || id.second == 0x24f1)) || id.first == 0x434e;
  return is_omni_path || (id.first == 0x1077 && (id.second == 0x7220 || id.second == 0x7322)) || id.first == 0x1fc1;
}

bool stays_with_a_guest(const Function& function) {
  const unsigned class_id = function.class_id.value_or(0);
  const bool is_infiniband = class_id == 0x0207 || class_id == 0x0c06;
  const bool is_nvme = class_id == 0x0108;
  const DeviceClass role = classify(function);
  if (is_detachable({function.vendor_id.value_or(0), function.device_id.value_or(0)}) || !carries_payload(role))
    return false;
  return is_infiniband || is_nvme || function.vendor_id == 0x1d0f || role == DeviceClass::kGpu ||
         role == DeviceClass::kAccelerator;
}

DeviceClass classify(const Tree& tree, const Function& function) {
  const DeviceClass own = classify(function);
  const auto parent = function.parent ? tree.find(*function.parent) : tree.end();
  if (own != DeviceClass::kOther || parent == tree.end()) return own;
  const auto is_bmc = [&](Address sibling) { return is_video_of_a_bmc(tree.at(sibling)); };
  return std::ranges::any_of(parent->second.children, is_bmc) ? DeviceClass::kManagement : own;
}

}  // namespace pciemon::pci
