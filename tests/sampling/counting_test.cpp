#include "iio/encoding.h"
#include "support/rig.h"

namespace pciemon::test {
namespace {

using testing::ElementsAre;

class Counting : public testing::Test {
 protected:
  // Of each socket.
  [[nodiscard]] std::vector<double> amounts_of(HostFigure figure) const {
    std::vector<double> amounts;
    for (const HostCount& count : rig.snapshot().host) {
      if (count.figure == figure) amounts.push_back(count.progress.amount);
    }
    return amounts;
  }

  void steady(int part, Flow flow, double rate) {
    rig.counters.set_traffic(Rig::drive_wire(part), flow, {.bytes_per_second = rate});
  }
  double coverage(int part, Flow flow, Duration over) {
    return to_seconds(rig.flow(Rig::drive_port(part), flow).observed) / to_seconds(over);
  }

  Rig rig{with_registers(0x8f, 3)};
  std::string first = Rig::drive_port(0);
};

TEST_F(Counting, QuarterOfABillionCountsInTwoSecondsAre500MegabytesASecond) {
  rig.add_drives(1);
  rig.settings.interval = 2s;
  steady(0, kDmaWrite, 250'000'000.0 * 4 / 2);
  rig.run(2s);
  EXPECT_DOUBLE_EQ(rig.bytes(first, kDmaWrite), 1e9);
  EXPECT_DOUBLE_EQ(rig.flow(first, kDmaWrite).bytes_per_second.value(), 500e6);
}

TEST_F(Counting, ALonePortIsExactWhateverItsBurstsAndEvenOnTheWrongPart) {
  rig.add_drives(1);
  for (const Flow flow : kHostFlows) {
    const double rate = flow == kMmioRead ? 1e8 : 1e9 * static_cast<double>(flow + 1);
    rig.counters.set_traffic(Rig::drive_wire(5), flow, sim::bursts(rate, 0.13, 0.02));
  }
  rig.run(20s);
  EXPECT_NEAR(coverage(0, kMmioRead, 20s), 0.75, 0.02) << "it shares its counter with the guards against peers";
  for (const Flow flow : {kDmaRead, kDmaWrite, kMmioWrite}) {
    EXPECT_NEAR(rig.bytes(first, flow), rig.counters.moved(Rig::drive_wire(5), flow), 4);
    EXPECT_DOUBLE_EQ(coverage(0, flow, 20s), 1);
  }
}

TEST_F(Counting, SharedPortsAreScaledByTheTimeReallyCounted) {
  rig.add_drives(5);
  const auto rate = [](int part, Flow flow) { return 1e8 * (part + 1) / std::pow(5.0, static_cast<double>(flow)); };
  for (int part = 0; part < 5; ++part) {
    for (const Flow flow : kHostFlows) steady(part, flow, rate(part, flow));
  }
  rig.run(60s);
  for (int part = 0; part < 5; ++part) {
    for (const Flow flow : kHostFlows) {
      EXPECT_NEAR(rig.bytes(Rig::drive_port(part), flow) / 60, rate(part, flow), rate(part, flow) / 100);
    }
    EXPECT_NEAR(coverage(part, kDmaRead, 60s), 0.485, 0.025) << "five ports need two groups";
    EXPECT_GT(coverage(part, kDmaWrite, 60s), 0.95);
  }
}

TEST_F(Counting, EmptyPortsTakeNoTimeAndIdleOnesExportZero) {
  rig.settings.write_assist = false;
  rig.add_drives(2);
  rig.board.add(address(Rig::drive_port(2)), sim::bridge(4, 4));
  rig.run(60s);
  EXPECT_THAT(rig.counted_ports(), ElementsAre(first, Rig::drive_port(1)));
  EXPECT_NEAR(coverage(0, kDmaRead, 60s), 0.5, 0.02);
  EXPECT_EQ(rig.flow(first, kDmaRead).bytes_per_second, 0);
}

TEST(Intervals, OneFifteenAndSixtySecondsGiveOneRate) {
  for (const Duration interval : {1s, 15s, 60s}) {
    Rig rig(with_registers(0x8f, 3));
    rig.add_drives(2);
    rig.settings.interval = interval;
    rig.counters.set_traffic(Rig::drive_wire(1), kDmaRead, {.bytes_per_second = 2e9});
    rig.run(120s);
    EXPECT_NEAR(rig.flow(Rig::drive_port(1), kDmaRead).bytes_per_second.value(), 2e9, 1e4);
  }
}

TEST_F(Counting, DevicesUnderOneSwitchShareAPort) {
  rig.add_stack(stack(1, 2), "b0", 1);
  const pci::Address uplink = rig.add_card(first, sim::bridge(5, 16));
  rig.board.plug(uplink, address("b2:00.0"), sim::bridge(5, 16));
  rig.board.plug(uplink, address("b2:01.0"), sim::bridge(5, 16));
  rig.board.plug(address("b2:00.0"), address("b3:00.0"), kGpu);
  rig.board.plug(address("b2:01.0"), address("b4:00.0"), kNic);
  rig.survey();
  EXPECT_THAT(rig.counted_ports(), ElementsAre(first));
  EXPECT_THAT(rig.port(first).endpoints, ElementsAre(address("b3:00.0"), address("b4:00.0")));
}

TEST_F(Counting, WithSharingOffAStackIsCountedWholeAndNothingRotates) {
  rig.add_drives(4);
  rig.topology_settings.sharing = false;
  rig.settings.upi = false;
  steady(0, kDmaRead, 1e9);
  rig.counters.set_traffic(Rig::drive_wire(3), kDmaRead, sim::bursts(4e9, 0.016, 0.004));
  rig.run(8s);
  EXPECT_THAT(rig.counted_ports(), ElementsAre("socket1/stack2/all"));
  EXPECT_NEAR(rig.bytes("socket1/stack2/all", kDmaRead), 16e9, 8);
  EXPECT_LE(rig.snapshot().statistics.perf_calls, 26 * (8U + 2U + 2U))
      << "for each unit: one read a second, the start, and programming a silent unit again";
}

TEST_F(Counting, WithNoStackSharedOnlySamplesWakeTheLoop) {
  rig.add_drives(1);
  rig.run(10s);
  EXPECT_NEAR(static_cast<double>(rig.snapshot().loop.wakeups), 100, 3);
}

TEST_F(Counting, PeerFlowsHaveNoSeriesUntilTheyMove) {
  rig.add_drives(1);
  rig.run(1s);
  EXPECT_FALSE(rig.traffic(first).flows[kPeerWrite]);
}

TEST_F(Counting, PeerFlowsAndIioEventsTakeTurnsWithTheRest) {
  rig.add_drives(1);
  rig.settings.peer_to_peer = true;
  rig.settings.events = {
      {"reads", "", "uncore_iio_2", {{"event", 0x83}, {"umask", 4}, {"ch_mask", 1}, {"fc_mask", 7}}}};
  steady(0, kPeerWrite, 3e9);
  steady(0, kDmaRead, 1e9);
  rig.run(30s);
  EXPECT_NEAR(rig.bytes(first, kPeerWrite), 90e9, 0.2e9);
  EXPECT_NEAR(coverage(0, kDmaRead, 30s), 1.0 / 3, 0.01) << "one of three turns";
  EXPECT_THAT(amounts_of(kConfiguredEvent), ElementsAre(0, testing::DoubleNear(30e9 / 4, 0.02e9)));
}

TEST_F(Counting, AnEventThatCannotBeEncodedCostsOnlyItself) {
  rig.add_drives(1);
  rig.settings.events = {{"a", "", "uncore_cha", {{"event", 1}}}, {"b", "no_such::EVENT", "", {}}};
  const LogCapture log;
  rig.run(1s);
  EXPECT_TRUE(rig.snapshot().counters_up());
  EXPECT_THAT(log.lines(),
              ElementsAre(testing::HasSubstr("'uncore_cha' is not an uncore PMU"), testing::HasSubstr("libpfm4 says")));
}

TEST_F(Counting, UpiDataIsSummedOverTheLinksOfASocket) {
  rig.counters.set_upi_traffic(1, {.bytes_per_second = 9e9});
  rig.run(10s);
  EXPECT_THAT(amounts_of(kUpiSent), ElementsAre(0, testing::DoubleNear(90e9, 100)));
}

TEST_F(Counting, AShorterIntervalAfterAReloadHasMissedNothing) {
  rig.settings.interval = 60s;
  rig.run(12s);
  rig.settings.interval = 100ms;
  rig.sampler->retime(rig.settings);
  rig.run(1s);
  EXPECT_LT(rig.clock.now() - rig.snapshot().taken, 101ms);
  EXPECT_EQ(rig.snapshot().loop.missed_intervals, 0U);
}

TEST_F(Counting, TheSimulatorRefusesAThirdDmaEvent) {
  const perf::Pmu pmu = iio::discover_uncore(rig.board.sysfs).iio.front();
  const std::vector<perf::Event> three(3, iio::encode_from_format(pmu, kDmaRead, 1));
  EXPECT_THAT(error_of([&] { static_cast<void>(rig.counters.open(pmu, 0, three, perf::Priority::kShared)); }),
              testing::HasSubstr("Invalid argument"));
}

}  // namespace
}  // namespace pciemon::test
