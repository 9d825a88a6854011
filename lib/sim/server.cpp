#include "sim/server.h"

#include <fmt/format.h>

namespace pciemon::sim {
namespace {

// A card, and what its driver makes of it.
struct Product {
  Card card;
  std::string_view driver;
  std::string_view subsystem;
};

constexpr Product kGpu{{0x10de, 0x2330, 0x030200, 5, 16}, "nvidia", "drm"};
constexpr Product kIdleGpu{{0x10de, 0x27b8, 0x030200, 4, 16}, "nvidia", "drm"};
constexpr Product kInferenceGpu{{0x10de, 0x26b5, 0x030200, 4, 16}, "nvidia", "drm"};
constexpr Product kDrive{{0x144d, 0xa80a, 0x010802, 4, 4}, "nvme", "nvme"};
constexpr Product kFastNic{{0x15b3, 0x1021, 0x020700, 5, 16}, "mlx5_core", "infiniband"};
constexpr Product kNic{{0x8086, 0x159b, 0x020000, 4, 8}, "ice", "net"};
constexpr Product kOnboardNic{{0x14e4, 0x165f, 0x020000, 2, 1}, "tg3", "net"};
constexpr Card kRootPort{0x8086, 0x352a, 0x060400, 5, 16};
constexpr Card kHalfRootPort{0x8086, 0x352a, 0x060400, 5, 8};
constexpr Card kNarrowRootPort{0x8086, 0x352b, 0x060400, 5, 4};
constexpr Card kSwitchPort{0x1000, 0xc030, 0x060400, 5, 16};

Processor sapphire_rapids() {
  return {.model = 0x8f,
          .units = {0, 1, 2, 3, 5, 6, 7, 8, 9, 11},
          .has_die_files = false,
          .die_type = 3,
          .memory_channels = 8,
          .cache_slices = 56};
}

// The units of the chipset's stack and the five PCIe stacks of a Platinum 8480+, in the order of the address decoder.
constexpr std::array<int, 6> kUnitOfSad{1, 2, 5, 7, 8, 11};

void fit(Board& board, pci::Address parent, pci::Address at, const Product& product, std::string_view name,
         int socket) {
  board.plug(parent, at, product.card);
  board.sysfs.link(pci::sysfs_path(at) + "/driver", fmt::format("../../../bus/pci/drivers/{}", product.driver));
  board.set(at, fmt::format("{}/{}/uevent", product.subsystem, name), "");
  board.set(at, "numa_node", std::to_string(socket));
  board.set(at, "iommu_group/type", "DMA-FQ");
  board.set_errors(parent, 0);
  board.set_errors(at, 0);
}

// Gives a card a disk or an interface that counts these bytes.
void count_itself(Board& board, const Clock& clock, pci::Address card, std::string_view subsystem,
                  const std::string& name, const PerDirection<Traffic>& traffic) {
  board.add_class_device(card, subsystem, name, [&clock, start = clock.now(), traffic](Direction direction) {
    return traffic.at(direction).moved(to_seconds(clock.now() - start));
  });
}

class DemoBuilder {
 public:
  DemoBuilder(Server& server, const Clock& clock)
      : board_(server.board), counters_(server.counters), gpus_(server.gpu_traffic), clock_(clock) {
    board_.procfs.write("sys/kernel/hostname", "demo");
    for (int socket = 0; socket < 2; ++socket) {
      for (unsigned sad = 0; sad < kUnitOfSad.size(); ++sad) {
        board_.add_stack({{socket, 0}, kUnitOfSad.at(sad)}, bus_of(socket, sad), sad);
      }
    }
  }

  void add_chipset() {
    board_.add(address("00:1f.0"), {0x8086, 0x1b81, 0x060100, 0, 0});
    board_.add(address("00:0c.0"), {0x8086, 0x1bbc, 0x060400, 3, 1});
    fit(board_, address("00:0c.0"), address("01:00.0"), kOnboardNic, "eno1", 0);
    flow({{{0, 0}, kUnitOfSad[0]}, 7}, {.bytes_per_second = 2e6}, {.bytes_per_second = 0.4e6});
  }

  // Training: the GPUs fetch a batch every 0.8 s, and write a checkpoint every minute.
  void add_gpus() {
    const Slot slot = add_slot(0, 1, 0, kRootPort, "1");
    board_.plug(slot.port, slot.device, kSwitchPort);
    for (std::uint8_t gpu = 0; gpu < 2; ++gpu) {
      const pci::Address downstream{{0, 0x12}, gpu, 0};
      board_.plug(slot.device, downstream, kSwitchPort);
      fit(board_, downstream, {{0, static_cast<std::uint8_t>(0x13 + gpu)}, 0, 0}, kGpu, fmt::format("card{}", gpu), 0);
      // Each has half of the port's traffic, and a tenth more for the headers.
      gpus_[{{0, static_cast<std::uint8_t>(0x13 + gpu)}, 0, 0}] = {
          {{4.95e9, 16.5e9, 0.8, 0.25, 0.3, 170}, {0.66e9, 12.1e9, 60, 6}}};
    }
    flow(slot.wire, {9e9, 30e9, 0.8, 0.25, 0.3, 170}, {1.2e9, 22e9, 60, 6});
  }

  // Two of one model. The second waits for its batches.
  void add_fed_and_starved_gpus() {
    flow(add_card(0, 3, 0, kRootPort, "7", kInferenceGpu, "card3").wire, {.bytes_per_second = 20e9},
         {.bytes_per_second = 0.8e9});
    flow(add_card(0, 5, 0, kRootPort, "8", kInferenceGpu, "card4").wire, {0.1e9, 12e9, 5, 0.25},
         {.bytes_per_second = 30e6});
  }

  void add_nics() {
    const Slot fabric = add_card(0, 2, 0, kRootPort, "2", kFastNic, "mlx5_0");
    flow(fabric, "infiniband", "mlx5_0", {.bytes_per_second = 11e9, .swell = 0.6, .swell_period = 130},
         {.bytes_per_second = 17e9, .swell = 0.5, .swell_period = 95});
    const Slot steady = add_card(0, 4, 0, kRootPort, "3", kNic, "eth0");
    flow(steady, "net", "eth0", {.bytes_per_second = 500e6}, {.bytes_per_second = 1250e6});
    board_.set(steady.device, "net/eth0/speed", "25000");
    const Slot narrowed = add_card(1, 4, 0, kRootPort, "6", kNic, "eth1");
    board_.train(narrowed.device, 4, 2);
    board_.set_errors(narrowed.port, 214);
    board_.route_interrupts(fabric.device, {0, 1, 2, 3});
    board_.route_interrupts(steady.device, {2, 3});
    board_.route_interrupts(narrowed.device, {0, 1, 2, 5});
    flow(narrowed, "net", "eth1", {.bytes_per_second = 3e9, .swell = 0.04}, {.bytes_per_second = 0.6e9, .swell = 0.5});
  }

  void add_drives() {
    const std::array<std::pair<Traffic, Traffic>, 4> writes_and_reads{{
        {{.bytes_per_second = 40e6}, {.bytes_per_second = 3.2e9, .swell = 0.6, .swell_period = 75}},
        {{.bytes_per_second = 35e6}, {1.1e9, 3.5e9, 0.8, 0.3}},
        {{60e6, 3.4e9, 60, 9}, {.bytes_per_second = 180e6, .swell = 0.8}},
        {{.bytes_per_second = 420e6, .swell = 0.4, .swell_period = 40}, {90e6, 2e9, 0.13, 0.02}},
    }};
    for (int drive = 0; const auto& [disk_write, disk_read] : writes_and_reads) {
      const Slot bay =
          add_card(1, 1, 2 * drive, kNarrowRootPort, std::to_string(10 + drive), kDrive, fmt::format("nvme{}", drive));
      board_.set(bay.device, fmt::format("nvme/nvme{0}/nvme{0}n1/uevent", drive), "");
      flow(bay, "block", fmt::format("nvme{}n1", drive), disk_write, disk_read);
      ++drive;
    }
  }

  // Like any idle GPU, it has dropped its link to Gen1.
  void add_idle_card_and_empty_slot() {
    board_.train(add_card(1, 2, 0, kHalfRootPort, "4", kIdleGpu, "card2").device, 1, 8);
    add_slot(1, 3, 0, kRootPort, "5");
  }

  // The drives of socket 1 feed the GPUs of socket 0.
  void add_host_traffic() {
    counters_.set_upi_traffic(0, {.bytes_per_second = 0.9e9, .swell = 0.3});
    counters_.set_upi_traffic(1, {.bytes_per_second = 5.8e9, .swell = 0.35, .swell_period = 75});
    counters_.set_host_traffic(0, kDramRead, {70e9, 35e9, 0.8, 0.25, 0.1, 40});
    counters_.set_host_traffic(0, kDramWrite, {.bytes_per_second = 38e9, .swell = 0.3, .swell_period = 95});
    counters_.set_host_traffic(1, kDramRead, {.bytes_per_second = 14e9, .swell = 0.2});
    counters_.set_host_traffic(1, kDramWrite, {.bytes_per_second = 6e9, .swell = 0.4, .swell_period = 75});
    add_requests(0, 800e6, 0.01);
    add_requests(1, 150e6, 0.55);
  }

 private:
  void add_requests(int socket, double per_second, double remote_share) {
    for (const auto& [figure, share] : {std::pair{kIoReads, 0.6},
                                        {kIoReadMisses, 0.55},
                                        {kIoWrites, 0.4},
                                        {kIoWriteMisses, 0.25},
                                        {kIoToLocalMemory, 1 - remote_share},
                                        {kIoToRemoteMemory, remote_share}}) {
      counters_.set_host_traffic(socket, figure, {.bytes_per_second = per_second * share});
    }
  }

  struct Slot {
    pci::Address port;
    pci::Address device;
    Wire wire;
  };

  static pci::Bus bus_of(int socket, unsigned sad) {
    return {0, static_cast<std::uint8_t>(0x80 * static_cast<unsigned>(socket) + 0x10 * sad)};
  }

  Slot add_slot(int socket, unsigned sad, int part, const Card& root_port, const std::string& name) {
    const pci::Bus bus = bus_of(socket, sad);
    const Slot slot{{bus, static_cast<std::uint8_t>(part + 1), 0},
                    {{0, static_cast<std::uint8_t>(bus.number + 1 + part / 2)}, 0, 0},
                    {{{socket, 0}, kUnitOfSad.at(sad)}, part}};
    board_.add(slot.port, root_port);
    counters_.connect(slot.port, slot.wire);
    board_.sysfs.write(fmt::format("bus/pci/slots/{}/address", name), to_string(slot.device.bus) + ":00");
    return slot;
  }

  Slot add_card(int socket, unsigned sad, int part, const Card& root_port, const std::string& slot_name,
                const Product& product, std::string_view name) {
    const Slot slot = add_slot(socket, sad, part, root_port, slot_name);
    fit(board_, slot.port, slot.device, product, name, socket);
    return slot;
  }

  // Doorbells and status registers follow the work.
  void flow(const Wire& wire, const Traffic& dma_read, const Traffic& dma_write) {
    const double base = dma_read.bytes_per_second + dma_write.bytes_per_second;
    counters_.set_traffic(wire, kDmaRead, dma_read);
    counters_.set_traffic(wire, kDmaWrite, dma_write);
    counters_.set_traffic(wire, kMmioWrite, {.bytes_per_second = base / 2000});
    counters_.set_traffic(wire, kMmioRead, {.bytes_per_second = base / 100000});
    const double pages = (pages_per_second_[wire.stack] += base / 4096);
    counters_.set_iommu_events(wire.stack, kIommuMisses, {.bytes_per_second = 0.2 * pages});
    counters_.set_iommu_events(wire.stack, kIommuWalkReads, {.bytes_per_second = 0.3 * pages});
  }

  // The same for a card whose driver counts its bytes too.
  void flow(const Slot& slot, std::string_view subsystem, const std::string& name, const Traffic& dma_read,
            const Traffic& dma_write) {
    flow(slot.wire, dma_read, dma_write);
    count_itself(board_, clock_, slot.device, subsystem, name, {dma_read, dma_write});
  }

  Board& board_;
  Counters& counters_;
  std::map<pci::Address, PerDirection<Traffic>>& gpus_;
  const Clock& clock_;
  std::map<StackId, double> pages_per_second_;
};

}  // namespace

std::unique_ptr<Server> make_demo_server(const Clock& clock) {
  auto server = std::make_unique<Server>(sapphire_rapids(), clock);
  server->board.set_memory_speed(4800);
  server->holders =
      "card0 job 4211\ncard1 job 4211\ncard2 pod ml/notebook-7\ncard3 job 4217\ncard4 job 4217\nnvme0 mount /scratch";
  DemoBuilder builder(*server, clock);
  builder.add_chipset();
  builder.add_gpus();
  builder.add_fed_and_starved_gpus();
  builder.add_nics();
  builder.add_drives();
  builder.add_idle_card_and_empty_slot();
  builder.add_host_traffic();
  return server;
}

std::unique_ptr<Server> make_epyc_demo_server(const Clock& clock) {
  auto server = std::make_unique<Server>(genoa(2), clock);
  Board& board = server->board;
  board.procfs.write("sys/kernel/hostname", "demo");
  // As on real boards, the order of the buses is not that of the complexes.
  const auto complex_of = [](pci::Bus bus) {
    return StackId{{bus.number / 0x80, 0}, std::array{2, 3, 1, 0}.at(bus.number / 0x20U % 4)};
  };
  for (unsigned number = 0; number < 0x100; number += 0x20) {
    const pci::Bus bus{0, static_cast<std::uint8_t>(number)};
    board.add_stack(complex_of(bus), bus);
  }
  const auto add_card = [&](std::string_view root_port, const Product& product, std::string_view name) {
    const pci::Address port = address(root_port);
    const pci::Address card{{0, static_cast<std::uint8_t>(port.bus.number + port.function)}, 0, 0};
    board.add(port, {0x1022, 0x14ab, 0x060400, 5, product.card.lanes});
    fit(board, port, card, product, name, complex_of(port.bus).die.socket);
    return card;
  };
  const auto flow = [&](std::string_view bus, int part, const PerDirection<Traffic>& traffic) {
    for (const Direction direction : kDirections)
      server->counters.set_traffic({complex_of(pci::parse_bus(bus).value()), part}, dma_flow(direction),
                                   traffic.at(direction));
  };

  board.add(address("00:07.1"), {0x1022, 0x14a7, 0x060400, 5, 16});
  board.plug(address("00:07.1"), address("02:00.0"), {0x1022, 0x14c9, 0x0c0330, 5, 16});
  const PerDirection<Traffic> of_network{{{.bytes_per_second = 500e6}, {.bytes_per_second = 1250e6}}};
  count_itself(board, clock, add_card("00:01.1", kNic, "eth0"), "net", "eth0", of_network);
  flow("00", 0, of_network);
  // The second GPU is fed from the wrong socket.
  add_card("20:01.1", kGpu, "card0");
  flow("20", 0, {{{.bytes_per_second = 24e9, .swell = 0.2}, {.bytes_per_second = 1e9}}});
  add_card("a0:01.1", kGpu, "card1");
  flow("a0", 0, {{{.bytes_per_second = 3e9, .swell = 0.2}, {.bytes_per_second = 0.8e9}}});
  flow("a0", kPartOfRemoteDma, {{{.bytes_per_second = 15e9, .swell = 0.2}, {}}});
  // Two drives share a complex.
  for (const int drive : {0, 1}) {
    count_itself(board, clock, add_card(fmt::format("c0:01.{}", drive + 1), kDrive, fmt::format("nvme{}", drive)),
                 "block", fmt::format("nvme{}n1", drive),
                 {{{.bytes_per_second = 40e6}, {(drive + 1) * 1e9, 0, 1, 0, 0.5, 75}}});
  }
  flow("c0", 0, {{{.bytes_per_second = 80e6}, {3e9, 0, 1, 0, 0.5, 75}}});
  return server;
}

}  // namespace pciemon::sim
