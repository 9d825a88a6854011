#include <fmt/format.h>

#include <set>

#include "support/rig.h"

namespace pciemon::test {
namespace {

using testing::ElementsAre;

void expect_counted_on(Rig& rig, const sim::Wire& wire, const std::string& port) {
  rig.counters.set_traffic(wire, kDmaWrite, {.bytes_per_second = 1e9});
  rig.run(2s);
  for (const auto& id : rig.counted_ports()) {
    EXPECT_NEAR(rig.flow(id, kDmaWrite).bytes_per_second.value(), id == port ? 1e9 : 0, 1e6) << id;
  }
  EXPECT_THAT(rig.counted_ports(), testing::Contains(port));
  rig.counters.set_traffic(wire, kDmaWrite, {});
  rig.run(2s);
}

TEST(Mapping, SkylakePutsX16OnPart0AndTwoX8OnParts0And2) {
  Rig rig(skylake());
  rig.add_stack(stack(0, 1), "17");
  rig.add_stack(stack(0, 2), "3a");
  rig.add_card("17:00.0", kNic);
  rig.add_card("17:02.0", kNic);
  rig.add_card("3a:00.0", kGpu);
  rig.survey();
  EXPECT_EQ(rig.port("0000:3a:00.0").part, 0);
  EXPECT_EQ(rig.port("0000:17:00.0").part, 0);
  EXPECT_EQ(rig.port("0000:17:02.0").part, 2);
  EXPECT_EQ(rig.port("0000:17:02.0").mapping, Mapping::kKernel);
  expect_counted_on(rig, {stack(0, 1), 2}, "0000:17:02.0");
}

struct RegisterCase {
  const char* name;
  unsigned model;
  unsigned die_type;
  unsigned sad;
  int unit;
  const char* x16_port;
};

class FromRegisters : public testing::TestWithParam<RegisterCase> {};

TEST_P(FromRegisters, FortyGigabytesLandOnTheGpu) {
  const RegisterCase& machine = GetParam();
  Rig rig(with_registers(machine.model, machine.die_type));
  rig.add_stack(stack(1, machine.unit), "97", machine.sad);
  rig.add_card(machine.x16_port, kGpu);
  rig.counters.set_traffic({stack(1, machine.unit), 0}, kDmaRead, {.bytes_per_second = 40e9});
  rig.run(1s);
  EXPECT_THAT(rig.counted_ports(), ElementsAre(machine.x16_port));
  EXPECT_DOUBLE_EQ(rig.bytes(machine.x16_port, kDmaRead), 40e9);
  EXPECT_EQ(rig.port(machine.x16_port).part, 0);
  EXPECT_EQ(rig.port(machine.x16_port).mapping, Mapping::kRegisters);
}

INSTANTIATE_TEST_SUITE_P(Generations, FromRegisters,
                         testing::Values(RegisterCase{"SapphireRapidsXcc", 0x8f, 3, 5, 11, "0000:97:01.0"},
                                         RegisterCase{"EmeraldRapids", 0xcf, 3, 4, 8, "0000:97:01.0"},
                                         RegisterCase{"GraniteRapids", 0xad, 0, 26, 12, "0000:97:02.0"},
                                         RegisterCase{"SierraForest", 0xaf, 0, 5, 7, "0000:97:02.0"}),
                         [](const auto& machine) { return machine.param.name; });

TEST(Mapping, EightSocketsWithRepeatedBusNumbersHaveDistinctSeries) {
  Rig rig([](const Clock& clock) { return sim::make_dense_server(clock, 8); });
  rig.run(1s);
  const auto ports = rig.counted_ports();
  EXPECT_EQ(std::set(ports.begin(), ports.end()).size(), 320U);
  EXPECT_EQ(rig.port("0007:50:08.0").stack, stack(7, 11));
  EXPECT_TRUE(rig.snapshot().counters_up());
  EXPECT_GT(rig.counters.open_events(), 1024U) << "so the limit on descriptors had to be raised";
}

TEST(Mapping, SocketsOfAScaleUpServerComeFromTheKernel) {
  sim::Processor processor = with_registers(0x8f, 3);
  processor.sockets = processor.numa_nodes = 8;
  processor.sockets_per_chassis = 4;
  Rig rig(processor);
  for (int socket = 0; socket < 8; ++socket) {
    rig.add_stack(stack(socket, 2), fmt::format("{:04}:10", socket), 1);
    rig.add_card(fmt::format("{:04}:10:01.0", socket), kNic);
  }
  expect_counted_on(rig, {stack(6, 2), 0}, "0006:10:01.0");
  EXPECT_EQ(rig.counted_ports().size(), 8U);
}

TEST(Mapping, NumaNodesPlayNoPart) {
  for (const int nodes : {1, 2, 8}) {
    Rig rig(sim::Processor{.numa_nodes = nodes});
    rig.add_stack(stack(0, 0), "16");
    rig.add_stack(stack(1, 0), "97");
    rig.add_card("16:02.0", kNic);
    rig.add_card("97:02.0", kNic);
    expect_counted_on(rig, {stack(1, 0), 0}, "0000:97:02.0");
    EXPECT_THAT(rig.counted_ports(), ElementsAre("0000:16:02.0", "0000:97:02.0"));
  }
}

TEST(Mapping, AnOfflineSocketDoesNotShiftTheOthers) {
  Rig rig(sim::Processor{.sockets = 3, .numa_nodes = 3});
  for (int socket = 0; socket < 3; ++socket) {
    rig.add_stack(stack(socket, 0), fmt::format("{}0", socket + 1));
    rig.add_card(fmt::format("{}0:02.0", socket + 1), kNic);
  }
  for (int cpu = 4; cpu < 8; ++cpu) rig.board.set_cpu_online(cpu, false);
  expect_counted_on(rig, {stack(2, 0), 0}, "0000:30:02.0");
  EXPECT_THAT(rig.counted_ports(), ElementsAre("0000:10:02.0", "0000:30:02.0"));
}

TEST(Mapping, NeedsNeitherCpu0NorACpumaskInDieOrder) {
  Rig rig(ice_lake());
  rig.add_stack(stack(0, 0), "16");
  rig.add_stack(stack(1, 0), "97");
  rig.add_card("16:02.0", kNic);
  rig.add_card("97:02.0", kNic);
  rig.board.set_cpu_online(0, false);
  rig.board.sysfs.write(perf::kPmuFolder + "/uncore_iio_0/cpumask", "6,2");
  expect_counted_on(rig, {stack(0, 0), 0}, "0000:16:02.0");
  expect_counted_on(rig, {stack(1, 0), 0}, "0000:97:02.0");
}

TEST(Mapping, TwoDiesOfOneSocketStayApart) {
  Rig rig(sim::Processor{.model = 0x55, .parts = 4, .dies_per_socket = 2});
  rig.add_stack({{0, 1}, 1}, "40");
  rig.add_stack({{1, 0}, 1}, "80");
  rig.add_stack({{1, 1}, 0}, "c0");
  rig.add_card("40:00.0", kNic);
  rig.add_card("80:00.0", kNic);
  rig.board.add(address("c0:04.0"), {0x8086, 0x2021, 0x088000, 0, 0});
  expect_counted_on(rig, {{{0, 1}, 1}, 0}, "0000:40:00.0");
  EXPECT_THAT(rig.counted_ports(), ElementsAre("0000:40:00.0", "0000:80:00.0", "socket1/die1/stack0/all"));
}

TEST(Mapping, BusZeroIsBelievedOnlyFromTheChipsetStack) {
  Rig rig(ice_lake());
  rig.add_stack(stack(0, 5), "00");
  rig.add_stack(stack(1, 5), "00");
  rig.add_stack(stack(0, 2), "00");
  rig.board.add(address("00:1f.0"), kChipset);
  rig.survey();
  EXPECT_THAT(rig.counted_ports(), ElementsAre("socket0/stack5/all"));
}

TEST(Mapping, ChipsetPortsAreNotPartsEvenWithTheirDeviceNumbers) {
  Rig rig(with_registers(0x8f, 3));
  rig.add_stack(stack(0, 1), "00", 0);
  rig.add_stack(stack(1, 1), "80", 0);
  rig.board.add(address("00:1f.0"), kChipset);
  rig.board.add(address("00:08.0"), {0x8086, 0x1bb8, 0x060400, 3, 1});
  rig.board.plug(address("00:08.0"), address("01:00.0"), kNic);
  expect_counted_on(rig, {stack(0, 1), 7}, "socket0/stack1/all");
  EXPECT_THAT(rig.counted_ports(), ElementsAre("socket0/stack1/all")) << "only the first socket has a chipset";
  EXPECT_EQ(rig.port("socket0/stack1/all").kind, PortKind::kChipset);
}

TEST(Mapping, AChipsetBesideARootPortHasItsOwnPart) {
  Rig rig(with_registers(0x8f, 3));
  rig.add_stack(stack(0, 1), "00", 0);
  rig.board.add(address("00:1f.0"), kChipset);
  rig.add_card("00:01.0", kNic);
  expect_counted_on(rig, {stack(0, 1), 7}, "socket0/stack1/part7");
  expect_counted_on(rig, {stack(0, 1), 0}, "0000:00:01.0");
}

TEST(Mapping, AcceleratorsHaveTrafficButNoLink) {
  Rig rig(with_registers(0xcf, 3));
  rig.add_stack(stack(0, 4), "6f", 9);
  rig.board.add(address("6f:01.0"), {0x8086, 0x0b25, 0x088000, 1, 1});
  rig.board.add(address("70:00.0"), {0x8086, 0x4942, 0x0b4000, 1, 1});
  rig.board.add(address("72:00.0"), {0x8086, 0x2710, 0x0b4000, 1, 1});
  expect_counted_on(rig, {stack(0, 4), 5}, "socket0/stack4/all");
  const Port& port = rig.port("socket0/stack4/all");
  EXPECT_EQ(port.kind, PortKind::kAccelerator);
  EXPECT_EQ(port.endpoints.size(), 3U);
  EXPECT_THAT(port.links, testing::IsEmpty());
  EXPECT_THAT(rig.scrape(), testing::Not(testing::HasSubstr("capacity_bytes")));
}

}  // namespace
}  // namespace pciemon::test
