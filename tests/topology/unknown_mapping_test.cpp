#include "support/rig.h"

namespace pciemon::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

// Drives part 4 of stack 2 on socket 1, and expects its bytes under that name and the reason in the log once.
void expect_bytes_by_part(Rig& rig, const std::string& root_port, const std::string& reason) {
  const LogCapture log;
  rig.counters.set_traffic({stack(1, 2), 4}, kDmaRead, {.bytes_per_second = 1e9});
  rig.run(2s);
  rig.survey();
  rig.run(2s);
  EXPECT_NEAR(rig.flow("socket1/stack2/part4", kDmaRead).bytes_per_second.value(), 1e9, 1e5);
  EXPECT_EQ(rig.bytes("socket1/stack2/part0", kDmaRead), 0);
  EXPECT_THAT(rig.counted_ports(), Not(Contains(root_port)));
  EXPECT_EQ(rig.port(root_port).mapping, Mapping::kUnknown);
  EXPECT_THAT(log.lines(), ElementsAre(HasSubstr(reason)));
}

TEST(UnknownMapping, KernelWithoutDieFiles) {
  Rig rig(ice_lake());
  rig.add_card("b0:02.0", kNic);
  expect_bytes_by_part(rig, "0000:b0:02.0", "no uncore_iio_N/dieN files");
}

TEST(UnknownMapping, NoPrivilegeForTheRegisters) {
  Rig rig(with_registers(0x8f, 3));
  rig.add_drives(1);
  rig.counters.disconnect_all();
  rig.board.hide_registers();
  expect_bytes_by_part(rig, "0000:b0:01.0", "CAP_SYS_ADMIN");
}

TEST(UnknownMapping, UnknownDieOfSapphireRapids) {
  Rig rig(with_registers(0x8f, 2));
  rig.add_drives(1);
  rig.counters.disconnect_all();
  expect_bytes_by_part(rig, "0000:b0:01.0", "die type 2");
}

TEST(UnknownMapping, MccDieOfSapphireRapids) {
  Rig rig(with_registers(0x8f, 1));
  rig.add_drives(1);
  rig.counters.disconnect_all();
  expect_bytes_by_part(rig, "0000:b0:01.0", "no stack table is published for the MCC die");
}

TEST(UnknownMapping, ATableThatNamesAMissingUnitIsNotUsedAtAll) {
  sim::Processor processor = with_registers(0x8f, 3);
  std::erase(processor.units, 11);
  Rig rig(processor);
  rig.add_drives(1);
  rig.add_stack(stack(1, 9), "d0", 5);
  rig.counters.disconnect_all();
  expect_bytes_by_part(rig, "0000:b0:01.0", "names uncore_iio_11, which this machine does not have");
}

TEST(UnknownMapping, ModelsWithoutATableEvenIfTheKernelHasDieFiles) {
  for (const unsigned model : {0x6cU, 0xddU, 0xfeU}) {
    Rig rig(sim::Processor{.model = model});
    rig.add_stack(stack(1, 2), "b0");
    rig.add_card("b0:02.0", kNic);
    expect_bytes_by_part(rig, "0000:b0:02.0", "no stack table is published");
  }
}

TEST(UnknownMapping, SnowRidgeKnowsTheStackButNotThePart) {
  Rig rig(sim::Processor{.model = 0x86});
  rig.add_stack(stack(1, 2), "b0");
  rig.add_card("b0:04.0", kNic);
  expect_bytes_by_part(rig, "0000:b0:04.0", "which part of socket1/stack2");
  EXPECT_EQ(rig.counted_ports().size(), 8U);
}

class Vmd : public testing::Test {
 protected:
  Vmd() {
    rig.add_stack(stack(1, 2), "5d");
    rig.board.add(controller, {0x8086, 0x201d, 0x010400, 0, 0});
  }
  void add_drive() {
    rig.board.add(address("10000:00:02.0"), sim::bridge(4, 4), controller);
    rig.board.plug(address("10000:00:02.0"), address("10000:01:00.0"), kDrive);
  }

  Rig rig{ice_lake()};
  pci::Address controller = address("5d:05.5");
};

TEST_F(Vmd, DrivesAreCreditedToTheHostStack) {
  add_drive();
  expect_bytes_by_part(rig, "10000:00:02.0", "counts 10000:00:02.0");
  EXPECT_EQ(rig.port("10000:00:02.0").stack, stack(1, 2));
}

TEST_F(Vmd, BytesRemainWhenVfioHidesTheDrives) {
  rig.counters.set_traffic({stack(1, 2), 1}, kDmaRead, {.bytes_per_second = 1e9});
  rig.run(3s);
  EXPECT_NEAR(rig.flow("socket1/stack2/part1", kDmaRead).bytes_per_second.value(), 1e9, 1e5);
}

TEST_F(Vmd, TheConfigurationSuppliesThePart) {
  add_drive();
  rig.topology_settings.ports[address("10000:00:02.0")].part = 1;
  rig.survey();
  EXPECT_THAT(rig.counted_ports(), ElementsAre("10000:00:02.0"));
  EXPECT_EQ(rig.port("10000:00:02.0").mapping, Mapping::kConfig);
}

TEST(ConfiguredMapping, CorrectsTheStackOfABus) {
  Rig rig(with_registers(0x8f, 3));
  rig.add_drives(1);
  rig.counters.disconnect_all();
  rig.topology_settings.stacks[{0, 0xb0}] = stack(1, 4);
  rig.topology_settings.ports[address("b0:01.0")].name = "journal";
  rig.counters.set_traffic({stack(1, 4), 0}, kDmaRead, {.bytes_per_second = 1e9});
  rig.run(1s);
  EXPECT_DOUBLE_EQ(rig.bytes("0000:b0:01.0", kDmaRead), 1e9);
  EXPECT_THAT(rig.scrape(), HasSubstr(R"(stack="4",part="0",mapping="config",kind="root_port",name="journal",)"));
}

TEST(ConfiguredMapping, NoByteIsInTwoSeriesWhenTwoPortsClaimAPart) {
  Rig rig(with_registers(0x8f, 3));
  rig.add_drives(2);
  rig.topology_settings.ports[address("b0:02.0")].part = 0;
  rig.survey();
  EXPECT_THAT(rig.counted_ports(), AllOf(Contains("0000:b0:02.0"), Not(Contains("0000:b0:01.0")),
                                         Not(Contains("socket1/stack2/part0")), Contains("socket1/stack2/part1")));
}

TEST(ConfiguredMapping, SaysWhenASettingHasNoEffect) {
  Rig rig(with_registers(0x8f, 3));
  rig.add_drives(1);
  rig.counters.disconnect_all();
  rig.topology_settings.ports[address("b1:00.0")].name = "a device, not its port";
  rig.topology_settings.stacks[{0, 0x10}] = stack(0, 13);
  EXPECT_THAT(mapping_problems(rig.survey()),
              ElementsAre(HasSubstr("socket0/stack13, which is absent"), HasSubstr("is behind 0000:b0:01.0")));
}

}  // namespace
}  // namespace pciemon::test
