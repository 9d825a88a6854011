#pragma once

#include <map>
#include <string>
#include <vector>

#include "host/file_tree.h"
#include "pci/address.h"

namespace pciemon::pci {

/// A disk, network interface or RDMA device that a PCI function provides, however deep below it in sysfs.
struct ClassDevice {
  std::string_view subsystem;  ///< "block", "net" or "infiniband".
  std::string name;
  std::string path;  ///< Its folder in sysfs.
  bool is_of_virtual_function = false;
  bool keeps_statistics = true;  ///< False for a disk whose `queue/iostats` has been switched off.

  bool operator==(const ClassDevice&) const = default;
};

/// The path of every disk, network interface and RDMA device, whether or not it is on PCI.
std::vector<ClassDevice> list_class_devices(const FileTree& sysfs);

/// All else that the kernel lists and that might move data, with the subsystem "other". It leaves out the classes and
/// buses that are known to move none, or only through a disk or an interface.
std::vector<ClassDevice> list_other_ways(const FileTree& sysfs);

using ClassDevicesByFunction = std::map<Address, std::vector<ClassDevice>>;

/// Gives each to the nearest PCI function above it, and those of a virtual function to its physical function. Software
/// devices, such as bonds, md arrays and the visible disk of NVMe multipath, have none, so no byte is counted twice.
ClassDevicesByFunction assign_to_functions(const FileTree& sysfs, std::vector<ClassDevice> devices);

/// Whether this disk's reads may go through another controller than the one that names it.
bool has_several_paths(const FileTree& sysfs, std::string_view disk);

/// The function that a link of sysfs leads to or below.
std::optional<Address> last_address_in(const std::optional<std::string>& link_target);

}  // namespace pciemon::pci
