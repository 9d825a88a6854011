#include "support/simulation.h"

#include <fmt/format.h>

namespace pciemon::sim {
namespace {

// The units of the chipset's stack and the five PCIe stacks of a Platinum 8480+, in the order of the address decoder.
constexpr std::array<int, 6> kUnitOfSad{1, 2, 5, 7, 8, 11};

void add_drive(Board& board, pci::Address port, pci::Address drive, int number, int socket) {
  board.add(port, {0x8086, 0x352b, 0x060400, 5, 4});
  board.plug(port, drive, {0x144d, 0xa80a, 0x010802, 4, 4});
  board.sysfs.link(pci::sysfs_path(drive) + "/driver", "../../../bus/pci/drivers/nvme");
  board.set(drive, fmt::format("nvme/nvme{}/uevent", number), "");
  board.set(drive, "numa_node", std::to_string(socket));
  board.set(drive, "iommu_group/type", "DMA-FQ");
  board.set_errors(port, 0);
  board.set_errors(drive, 0);
}

// A flow that was never set is left alone, because the simulator spends time on each one that was.
void silence(Counters& counters, const StackId& stack, int parts) {
  for (int part = 0; part < parts; ++part) {
    for (const Flow flow : kFlows) {
      if (counters.moved({stack, part}, flow) > 0) counters.set_traffic({stack, part}, flow, {});
    }
  }
  for (const HostFigure figure : {kIommuMisses, kIommuWalkReads}) counters.set_iommu_events(stack, figure, {});
}

}  // namespace

std::unique_ptr<Server> make_idle_demo_server(const Clock& clock) {
  auto server = make_demo_server(clock);
  const Processor& processor = server->board.processor();
  for (int socket = 0; socket < processor.sockets; ++socket) {
    for (const int unit : processor.units) silence(server->counters, {{socket, 0}, unit}, processor.parts);
  }
  for (auto& gpu : server->gpu_traffic) gpu.second = {};
  for (auto& file : server->board.sysfs.live_files) file.second = [text = file.second()] { return text; };
  return server;
}

std::unique_ptr<Server> make_dense_server(const Clock& clock, int sockets) {
  const Processor processor{.model = 0x8f,
                            .units = {0, 1, 2, 3, 5, 6, 7, 8, 9, 11},
                            .has_die_files = false,
                            .die_type = 3,
                            .sockets = sockets,
                            .numa_nodes = sockets,
                            .memory_channels = 8,
                            .cache_slices = 56};
  auto server = std::make_unique<Server>(processor, clock);
  int drives = 0;
  for (int socket = 0; socket < sockets; ++socket) {
    for (unsigned sad = 1; sad < kUnitOfSad.size(); ++sad) {
      const StackId stack{{socket, 0}, kUnitOfSad.at(sad)};
      const pci::Bus bus{static_cast<std::uint32_t>(socket), static_cast<std::uint8_t>(0x10 * sad)};
      server->board.add_stack(stack, bus, sad);
      for (int part = 0; part < 8; ++part) {
        const pci::Address port{bus, static_cast<std::uint8_t>(part + 1), 0};
        const pci::Address drive{{bus.domain, static_cast<std::uint8_t>(bus.number + part + 1)}, 0, 0};
        server->counters.connect(port, {stack, part});
        add_drive(server->board, port, drive, drives++, socket);
        server->counters.set_traffic({stack, part}, kDmaRead, {.bytes_per_second = 1e9 + 1e6 * drives});
        server->counters.set_traffic({stack, part}, kDmaWrite, {0.5e9, 2e9, 0.8, 0.2});
      }
    }
  }
  return server;
}

}  // namespace pciemon::sim
