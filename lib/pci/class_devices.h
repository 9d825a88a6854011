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

  bool operator==(const ClassDevice&) const = default;
};

/// The path of every disk, network interface and RDMA device, whether or not it is on PCI.
std::vector<ClassDevice> list_class_devices(const FileTree& sysfs);

using ClassDevicesByFunction = std::map<Address, std::vector<ClassDevice>>;

/// Gives each to the nearest PCI function above it, and those of a virtual function to its physical function. Software
/// devices, such as bonds, md arrays and the visible disk of NVMe multipath, have none, so no byte is counted twice.
ClassDevicesByFunction assign_to_functions(const FileTree& sysfs, std::vector<ClassDevice> devices);

}  // namespace pciemon::pci
