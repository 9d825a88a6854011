#include "model/machine.h"

#include <fmt/format.h>

#include <algorithm>

namespace pciemon {

Problem kernel_too_old(const ProcessorInfo& processor) {
  return {Problem::Kind::kKernel, "", fmt::format("the kernel is too old to count PCIe traffic on {}", processor.name),
          fmt::format("upgrade to Linux {} or later", processor.first_kernel)};
}

std::vector<const pci::Device*> devices_below(const Machine& machine, const Port& port, const pci::Link& link) {
  std::vector<const pci::Device*> devices;
  for (const pci::Function* endpoint : pci::endpoints_below(machine.tree, machine.tree.at(link.upper))) {
    const auto device = std::ranges::find(port.devices, endpoint->address, &pci::Device::address);
    if (device != port.devices.end()) devices.push_back(&*device);
  }
  return devices;
}

}  // namespace pciemon
