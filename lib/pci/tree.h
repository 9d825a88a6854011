#pragma once

#include <map>
#include <vector>

#include "host/file_tree.h"
#include "pci/address.h"

namespace pciemon::pci {

inline constexpr std::uint16_t kVendorIntel = 0x8086;
inline constexpr std::uint16_t kVendorAmd = 0x1022;

/// One PCI function and its place. A function whose files are unreadable stays in the tree with its IDs absent:
/// dropping it would make its port look empty, and credit its traffic to a neighbour.
struct Function {
  Address address;
  std::optional<Address> parent;  ///< The bridge above; absent on a root bus.
  std::optional<Address> vmd;     ///< The VMD controller whose domain holds this function.
  std::vector<Address> children;
  std::optional<std::uint16_t> vendor_id;
  std::optional<std::uint16_t> device_id;
  std::optional<std::uint16_t> class_id;  ///< Base class and subclass.
  bool manages_a_fabric = false;          ///< Only its vital product data tell: see ProductData.

  [[nodiscard]] bool is_bridge() const { return class_id == 0x0604 || !children.empty(); }
  [[nodiscard]] bool is_root_port() const { return is_bridge() && !parent; }
  [[nodiscard]] bool is_intel(std::uint16_t id) const { return vendor_id == kVendorIntel && device_id == id; }
};

using Tree = std::map<Address, Function>;

/// Every function but SR-IOV virtual functions, which share their physical function's link and port.
Tree scan_tree(const FileTree& sysfs);

/// The same, where no function has come or gone since `earlier`. A large server has thousands of virtual functions and
/// functions of the CPU itself, and this reads none of them again.
Tree rescan_tree(const FileTree& sysfs, const Tree& earlier);

/// For a function on a root bus, that bus. For one in a VMD domain, the bus of its controller.
inline Bus root_bus_of(const Function& function) { return function.vmd.value_or(function.address).bus; }

/// On a root bus of AMD's, the bridges to the CPU's own functions have these places. They have no wire.
constexpr bool is_amds_on_chip_bridge(Address bridge) {
  return (bridge.device == 7 || bridge.device == 8) && bridge.function > 0;
}

/// The functions at or below `top` that are not bridges, in tree order.
std::vector<const Function*> endpoints_below(const Tree& tree, const Function& top);

}  // namespace pciemon::pci
