#include "views/identification.h"

#include "config/config.h"
#include "load/disk.h"
#include "support/rig.h"

namespace pciemon::test {
namespace {

using iio::kDmaRead;
using iio::kDmaWrite;
using testing::HasSubstr;

// A NIC receives steadily and a drive in bursts, on the stack of the drive that is looked for.
class Identification : public testing::Test {
 protected:
  Identification() {
    rig.add_drives(3);
    rig.topology_settings.watch_every_part = true;
    rig.counters.set_traffic(Rig::drive_wire(0), kDmaWrite, {.bytes_per_second = 3e9});
    rig.counters.set_traffic(Rig::drive_wire(1), kDmaRead, sim::bursts(2e9, 0.7, 0.2));
    rig.run(1s);
    views::Tally tally(flush(), {});
    for (int slice = 0; slice < 4; ++slice) {
      rig.run(500ms);
      baseline.add(tally.add(flush()));
    }
  }

  [[nodiscard]] std::shared_ptr<const sampling::Snapshot> flush() const {
    rig.sampler->flush();
    return rig.sampler->snapshot();
  }

  // Plays what a load really read from its disk as the traffic of a part that the mapping does not expect.
  std::vector<views::Mover> movers_while_reading(double bytes) {
    views::Tally tally(flush(), {});
    rig.counters.set_traffic(Rig::drive_wire(6), kDmaWrite, {.bytes_per_second = bytes / 3});
    rig.run(3s);
    tally.add(flush());
    return baseline.movers(*rig.snapshot().machine, tally.totals());
  }

  Rig rig{with_registers(0x8f, 3)};
  views::Baseline baseline;
};

TEST_F(Identification, AWorkloadThatCrossesNoLinkMovesNoPort) {
  const auto movers = movers_while_reading(0);
  EXPECT_THAT(movers, testing::IsEmpty());
  EXPECT_THAT(movers_text(movers), HasSubstr("Cannot tell"));
  EXPECT_EQ(movers_json(movers, true), "{\"found\":[]}\n");
}

TEST_F(Identification, ADirectReadOfNBytesShowsAboutNFromTheDevice) {
  const DiskTree sysfs("/sys");
  const DiskTree procfs("/proc");
  std::vector<load::Row> rows;
  const std::string failure = error_of([&] {
    rows = load::run_disk({sysfs, procfs, load::choose_cpus(sysfs, 1), 1ns, 4e6}, {"/var/tmp"});
  });
  if (rows.empty()) GTEST_SKIP() << failure;
  const double bytes = rows.front().details.at("bytes");
  const auto movers = movers_while_reading(bytes);
  ASSERT_EQ(movers.size(), 1U);
  EXPECT_EQ(movers[0].part, 6);
  EXPECT_EQ(movers[0].bytes[iio::kToDevice], 0);
  EXPECT_NEAR(movers[0].bytes[iio::kFromDevice], bytes, 0.05 * bytes);
}

TEST_F(Identification, ItsAdviceIsAConfigurationThatCorrectsThePort) {
  const auto movers = movers_while_reading(3e9);
  const std::string port = Rig::drive_port(2);
  const std::string text = movers_text(movers) + advice(rig.port(port), movers.at(0));
  EXPECT_THAT(text, HasSubstr("is mapped to socket1/stack2/part2"));
  rig.topology_settings = config::parse_config(text, "f").topology;
  rig.survey();
  EXPECT_THAT(advice(rig.port(port), movers[0]), HasSubstr("is right"));
}

TEST(Movers, TwoThatMovedAlikeAreNoAnswer) {
  EXPECT_EQ(views::clear_mover({{{}, 0, {3e9, 0}}, {{}, 1, {0, 1e9}}}), nullptr);
  EXPECT_NE(views::clear_mover({{{}, 0, {5e9, 0}}, {{}, 1, {0, 1e9}}}), nullptr);
}

}  // namespace
}  // namespace pciemon::test
