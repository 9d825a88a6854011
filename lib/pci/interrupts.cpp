#include "pci/interrupts.h"

#include <fmt/format.h>

#include "host/cpu.h"

namespace pciemon::pci {

std::optional<double> read_remote_interrupts(const FileTree& sysfs, const FileTree& procfs, Address address,
                                             int socket) {
  int routed = 0;
  int remote = 0;
  for (const auto& irq : sysfs.list(sysfs_path(address) + "/msi_irqs")) {
    // The mask that was asked for may span sockets; the effective one names the CPU that takes the interrupt.
    const auto cpus = parse_number_list(procfs.read(fmt::format("irq/{}/effective_affinity_list", irq)).value_or(""));
    const auto target = cpus.empty() ? std::nullopt : socket_of_cpu(sysfs, cpus.front());
    if (!target) continue;
    ++routed;
    if (*target != socket) ++remote;
  }
  return routed > 0 ? std::optional(static_cast<double>(remote) / routed) : std::nullopt;
}

}  // namespace pciemon::pci
