#include "iio/encoding.h"
#include "support/rig.h"

namespace pciemon::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::Not;

constexpr double kRate = 2e9;

// Socket 0 has a lone NIC, and socket 1 four drives on one stack and a lone NIC. All move 2 GB/s each way.
class ChangingMachine : public testing::Test {
 protected:
  ChangingMachine() {
    rig.add_drives(4);
    rig.add_stack(stack(0, 2), "10", 1);
    rig.add_stack(stack(1, 5), "90", 2);
    rig.add_card(near_nic, kNic);
    rig.add_card(nic, kNic);
    for (const Flow flow : {kDmaRead, kDmaWrite}) {
      for (int part = 0; part < 4; ++part) set(Rig::drive_wire(part), flow, kRate);
      set({stack(0, 2), 0}, flow, kRate);
      set({stack(1, 5), 0}, flow, kRate);
    }
    rig.survey();
    rig.counters.drop_privilege();
    watch(5);
  }

  void set(const sim::Wire& wire, Flow flow, double rate) {
    rig.counters.set_traffic(wire, flow, {.bytes_per_second = rate});
  }

  // Runs on, and expects neither a step back nor a spike on any port.
  void watch(int seconds) {
    for (int second = 0; second < seconds; ++second) {
      rig.run(1s);
      for (const auto& id : rig.counted_ports()) {
        for (const Flow flow : {kDmaRead, kDmaWrite}) {
          const auto& now = rig.flow(id, flow);
          EXPECT_GE(now.bytes, std::exchange(last[{id, flow}], now.bytes)) << id;
          EXPECT_LE(now.bytes, kRate * to_seconds(rig.clock.now() - start) * 1.001) << id;
          EXPECT_LE(now.bytes_per_second.value_or(0), kRate * 1.01) << id;
        }
      }
    }
  }

  void set_socket_1_online(bool online) {
    for (int cpu = 4; cpu < 8; ++cpu) rig.board.set_cpu_online(cpu, online);
    if (!online) rig.counters.tear_down({1, 0});
  }

  Rig rig{with_registers(0x8f, 3)};
  TimePoint start = rig.clock.now();
  std::string near_nic = "0000:10:01.0";
  std::string nic = "0000:90:01.0";
  std::string drive = Rig::drive_port(0);
  std::map<std::pair<std::string, Flow>, double> last;
};

TEST_F(ChangingMachine, TheCountersCpuGoesOffline) {
  rig.board.set_cpu_online(4, false);
  rig.counters.migrate({1, 0});
  watch(2);
  rig.survey();
  watch(3);
  EXPECT_NEAR(rig.bytes(nic, kDmaRead), 10 * kRate, 1e6);
  EXPECT_NEAR(rig.bytes(drive, kDmaRead), 10 * kRate, 0.1 * kRate);
  EXPECT_EQ(rig.flow(nic, kDmaRead).coverage, 1) << "the groups that the kernel enabled are off again";
  EXPECT_FALSE(rig.source->needs_restart());
}

TEST_F(ChangingMachine, ASurveyFallsIntoTheMigrationOfOneUnit) {
  rig.board.set_cpu_online(4, false);
  rig.board.sysfs.write(perf::kPmuFolder + "/uncore_iio_5/cpumask", "0");
  rig.survey();
  watch(2);
  EXPECT_NEAR(rig.bytes(nic, kDmaRead), 7 * kRate, 1e6);
  EXPECT_FALSE(rig.source->needs_restart());
}

TEST_F(ChangingMachine, TheCountersCpuGoesOfflineAfterTheSurveyReadTheMasks) {
  rig.board.sysfs.remove("devices/system/cpu/cpu4/topology");
  rig.survey();
  rig.board.set_cpu_online(4, false);
  rig.survey();
  watch(2);
  EXPECT_FALSE(rig.source->needs_restart());
  EXPECT_NEAR(rig.bytes(nic, kDmaRead), 7 * kRate, 1e6);
}

TEST_F(ChangingMachine, ASocketGoesOfflineDuringASurvey) {
  const auto outdated = rig.last_survey();
  set_socket_1_online(false);
  watch(1);
  rig.sampler->adopt(outdated);
  watch(2);
  EXPECT_THAT(rig.counted_ports(), ElementsAre(near_nic));
  EXPECT_TRUE(rig.snapshot().counters_up());
  EXPECT_FALSE(rig.source->needs_restart());
}

TEST(StartDuringAMigration, AsksForARestartWhenTheMissingUnitShows) {
  Rig rig(with_registers(0x8f, 3));
  rig.add_drives(1);
  rig.board.sysfs.write(perf::kPmuFolder + "/uncore_iio_2/cpumask", "0");
  rig.run(1s);
  rig.counters.drop_privilege();
  rig.board.set_cpu_online(4, false);
  rig.survey();
  EXPECT_TRUE(rig.source->needs_restart());
}

TEST_F(ChangingMachine, ASocketGoesOfflineAndItsReturnAsksForARestart) {
  set_socket_1_online(false);
  watch(1);
  rig.survey();
  watch(2);
  EXPECT_THAT(rig.counted_ports(), ElementsAre(near_nic));
  EXPECT_TRUE(rig.snapshot().counters_up());
  EXPECT_FALSE(rig.source->needs_restart());
  set_socket_1_online(true);
  rig.survey();
  EXPECT_TRUE(rig.source->needs_restart());
}

TEST_F(ChangingMachine, ASocketLeavesAndReturnsBetweenTwoSurveys) {
  set_socket_1_online(false);
  set_socket_1_online(true);
  watch(1);
  EXPECT_THAT(rig.counted_ports(), ElementsAre(near_nic)) << "no frozen counters";
  rig.survey();
  EXPECT_TRUE(rig.source->needs_restart());
}

TEST(PrivilegedProcess, CountsAReturningSocketWithoutARestart) {
  Rig rig(with_registers(0x8f, 3));
  rig.add_drives(1);
  rig.counters.set_traffic(Rig::drive_wire(0), kDmaRead, {.bytes_per_second = kRate});
  rig.run(3s);
  rig.counters.tear_down({1, 0});
  rig.run(10s);
  rig.survey();
  rig.run(2s);
  EXPECT_NEAR(rig.bytes(Rig::drive_port(0), kDmaRead), 5 * kRate, 8);
  EXPECT_FALSE(rig.source->needs_restart());
}

TEST_F(ChangingMachine, ADriveLeavesAndReturns) {
  rig.board.unplug(address("b1:00.0"));
  rig.survey();
  watch(5);
  EXPECT_THAT(rig.counted_ports(), Not(Contains(drive)));
  rig.board.plug(address(drive), address("b1:00.0"), kDrive);
  rig.survey();
  watch(5);
  EXPECT_NEAR(rig.bytes(drive, kDmaRead), 10 * kRate, 0.2 * kRate);
  EXPECT_NEAR(rig.bytes(Rig::drive_port(1), kDmaRead), 15 * kRate, 0.2 * kRate);
}

TEST_F(ChangingMachine, ASecondCardOnAStackIsCountedWithoutPrivilege) {
  rig.add_card("90:05.0", kNic);
  rig.survey();
  set({stack(1, 5), 4}, kDmaRead, 1e9);
  watch(10);
  EXPECT_NEAR(rig.bytes("0000:90:05.0", kDmaRead), 10e9, 0.1e9);
  EXPECT_NEAR(rig.bytes(nic, kDmaRead), 15 * kRate, 0.1 * kRate);
  EXPECT_TRUE(rig.snapshot().counters_up());
}

TEST_F(ChangingMachine, ALinkRetrains) {
  const double before = rig.port(nic).capacity().value();
  rig.board.train(address("91:00.0"), 4, 2);
  rig.survey();
  watch(2);
  EXPECT_DOUBLE_EQ(rig.port(nic).capacity().value(), before / 4);
  EXPECT_NEAR(rig.traffic(nic).utilization[kToDevice].recent_peak.value(), kRate / (before / 4), 1e-6);
  EXPECT_NEAR(rig.bytes(nic, kDmaRead), 7 * kRate, 8);
}

TEST_F(ChangingMachine, TheProcessIsStoppedForAMinute) {
  rig.stall(60s);
  watch(5);
  EXPECT_NEAR(rig.bytes(nic, kDmaRead), 70 * kRate, 8) << "the kernel counted on";
  EXPECT_NEAR(rig.flow(drive, kDmaRead).bytes_per_second.value(), kRate, 1e5);
  EXPECT_EQ(rig.snapshot().loop.missed_intervals, 59U);
  EXPECT_EQ(rig.snapshot().statistics.impossible_counts, 0U);
}

TEST(RivalPerfUser, LowersTheCoverageWhileTheEstimateHolds) {
  for (const int ports : {1, 4}) {
    Rig rig(with_registers(0x8f, 3));
    rig.add_drives(ports);
    for (const Flow flow : {kDmaRead, kDmaWrite})
      rig.counters.set_traffic(Rig::drive_wire(0), flow, {.bytes_per_second = kRate});
    const perf::Pmu pmu = *iio::find_unit(iio::uncore_of(rig.survey()).iio, 2);
    const auto rival =
        rig.counters.open(pmu, 4, std::vector(2, iio::encode_from_format(pmu, kDmaRead, 1)), perf::Priority::kShared);
    rival->enable();
    rig.run(30s);
    for (const Flow flow : {kDmaRead, kDmaWrite}) {
      const auto& counted = rig.flow(Rig::drive_port(0), flow);
      EXPECT_NEAR(to_seconds(counted.observed) / to_seconds(counted.planned), ports == 1 ? 1.0 / 3 : 0.5, 0.01)
          << "a lone port has two groups against the rival's one";
      EXPECT_NEAR(counted.bytes, 30 * kRate, 0.3 * kRate);
    }
  }
}

TEST_F(ChangingMachine, AToolRewritesTheRegisters) {
  rig.counters.rewrite_registers(stack(1, 5));
  rig.counters.rewrite_registers(stack(1, 2));
  watch(5);
  EXPECT_EQ(rig.snapshot().statistics.impossible_counts, 2U);
  EXPECT_NEAR(rig.bytes(nic, kDmaRead), 10 * kRate, 0.01 * kRate) << "and it counts again";
  EXPECT_NEAR(rig.bytes(drive, kDmaRead), 10 * kRate, 0.1 * kRate);
}

TEST_F(ChangingMachine, MoreThanAConfirmedLinkCanCarryIsDropped) {
  set(Rig::drive_wire(0), kDmaRead, 30e9);
  rig.run(3s);
  EXPECT_GT(rig.snapshot().statistics.impossible_counts, 0U);
  EXPECT_EQ(rig.figure(Rig::drive_port(0)).bytes_per_second[kToDevice], std::nullopt);
}

TEST_F(ChangingMachine, MoreThanAnUnconfirmedLinkCanCarryIsWithheldAndKeptAsEvidence) {
  set({stack(1, 5), 0}, kDmaRead, 30e9);
  rig.run(1s);
  EXPECT_THAT(rig.scrape(), testing::Not(testing::HasSubstr("pciemon_dma_read_bytes_total{port=\"" + nic)));
  const ChannelTraffic& withheld = rig.snapshot().withheld.at(0);
  EXPECT_EQ(withheld.port->id, nic);
  EXPECT_TRUE(withheld.overruns_its_link);
  EXPECT_NEAR(withheld.flows[kDmaRead].value().bytes, 5 * kRate + 30e9, 100);
}

}  // namespace
}  // namespace pciemon::test
