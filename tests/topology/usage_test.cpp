#include "config/config.h"
#include "support/rig.h"

namespace pciemon::test {
namespace {

TEST(Busy, ThresholdsComeFromThePortThenTheClassThenTheDefault) {
  Rig rig(with_registers(0x8f, 3));
  rig.add_drives(2);
  rig.add_card("b0:03.0", kNic);
  rig.add_card("b0:04.0", {0x102b, 0x0536, 0x030000, 2, 1});
  rig.topology_settings =
      config::parse_config("busy: {default: 10%, storage: 50MB/s}\nports: {b0:02.0: {busy: 1 GiB/s, spare: true}}", "f")
          .topology;
  rig.survey();
  EXPECT_EQ(rig.port("0000:b0:01.0").busy_bytes_per_second, 50e6);
  EXPECT_EQ(rig.port("0000:b0:02.0").busy_bytes_per_second, 0x1p30);
  EXPECT_NEAR(rig.port("0000:b0:03.0").busy_bytes_per_second.value(), 1.5754e9, 1e5);
  EXPECT_EQ(rig.port("0000:b0:04.0").busy_bytes_per_second, 0) << "the board's video is never under-used";
  EXPECT_THAT(rig.scrape(), testing::ContainsRegex("port_info.port=\"0000:b0:02.0\"[^\n]*spare=\"true\""));
}

TEST(Busy, AnAmbiguousThresholdIsRefused) {
  for (const char* text : {"busy: {gpu: 5}", "busy: {gpu: 50Mb/s}", "busy: {gpu: 101%}", "busy: {gpu: 5MB}"}) {
    EXPECT_THAT(error_of([&] { config::parse_config(text, "f"); }),
                testing::HasSubstr("such as 5%, or a rate such as 50MB/s"));
  }
}

TEST(Busy, TimeIsCountedFromSubSecondSamplesOfEitherDirection) {
  Rig rig(with_registers(0x8f, 3));
  rig.add_drives(1);
  rig.counters.set_traffic(Rig::drive_wire(0), kDmaRead, {.bytes_per_second = 70e6});
  rig.counters.set_traffic(Rig::drive_wire(0), kDmaWrite, sim::bursts(90e6, 5, 0.5));
  rig.run(100s);
  rig.stall(1h);
  rig.run(1s);
  EXPECT_NEAR(to_seconds(rig.traffic(Rig::drive_port(0)).watched), 101, 0.11);
  EXPECT_NEAR(to_seconds(rig.traffic(Rig::drive_port(0)).busy), 10.5, 0.11);
}

}  // namespace
}  // namespace pciemon::test
