#include "pci/tree.h"

namespace pciemon::pci {
namespace {

// The link's target spells the way down, and a component "pciDDDD:BB" starts a root bus:
//   ../../../devices/pci0000:5d/0000:5d:05.5/pci10000:00/10000:00:02.0/10000:01:00.0
void find_place(std::string_view target, Function& function) {
  for (const auto component : split(target, '/')) {
    if (component.starts_with("pci")) {
      function.vmd = function.parent;
      function.parent.reset();
    } else if (const auto address = parse_address(component)) {
      if (*address == function.address) return;
      function.parent = address;
    }
  }
}

void add_function(const FileTree& sysfs, Address address, Tree& tree) {
  const std::string path = sysfs_path(address);
  const auto target = sysfs.link_target(path);
  if (!target || sysfs.link_target(path + "/physfn")) return;
  Function& function = tree[address];
  function.address = address;
  find_place(*target, function);
  function.vendor_id = sysfs.read_integer<std::uint16_t>(path + "/vendor");
  function.device_id = sysfs.read_integer<std::uint16_t>(path + "/device");
  if (const auto code = sysfs.read_integer<std::uint32_t>(path + "/class"))
    function.class_id = static_cast<std::uint16_t>(*code >> 8U);
}

void find_children(Tree& tree) {
  for (const auto& [address, function] : tree) {
    // A bridge's bus is always below its children's, which also rules out a cycle in a garbled tree.
    if (!function.parent || function.parent->bus >= address.bus) continue;
    if (const auto parent = tree.find(*function.parent); parent != tree.end()) {
      parent->second.children.push_back(address);
    }
  }
}

}  // namespace

Tree scan_tree(const FileTree& sysfs) {
  Tree tree;
  for (const auto& name : sysfs.list("bus/pci/devices")) {
    if (const auto address = parse_address(name)) add_function(sysfs, *address, tree);
  }
  find_children(tree);
  return tree;
}

Tree rescan_tree(const FileTree& sysfs, const Tree& earlier) {
  Tree tree;
  for (const auto& [address, function] : earlier) {
    // A card can be exchanged between two looks, and leave the same address behind. A part of the board cannot.
    const bool is_part_of_board = !function.parent && !function.is_bridge();
    if (is_part_of_board && function.vendor_id && function.device_id && function.class_id) {
      tree.emplace_hint(tree.end(), address, function);
    } else {
      add_function(sysfs, address, tree);
    }
  }
  find_children(tree);
  return tree;
}

std::vector<const Function*> endpoints_below(const Tree& tree, const Function& top) {
  std::vector<const Function*> endpoints;
  for (std::vector<const Function*> pending{&top}; !pending.empty();) {
    const Function* function = pending.back();
    pending.pop_back();
    if (!function->is_bridge()) endpoints.push_back(function);
    for (auto child = function->children.rbegin(); child != function->children.rend(); ++child) {
      pending.push_back(&tree.at(*child));
    }
  }
  return endpoints;
}

}  // namespace pciemon::pci
