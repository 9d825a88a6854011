// Situations in which taking turns alone gives wrong numbers.

#include <fmt/format.h>

#include "iio/encoding.h"
#include "model/rates.h"
#include "run/tally.h"
#include "support/drives.h"

namespace pciemon::test {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr double kEightMebibytes = 8 << 20;

// What `stat -- dd` reports when the command moves 8 MiB in one short burst.
std::optional<double> short_run_total(Drives& rig, Flow flow, Duration delay) {
  rig.survey();
  run::Tally tally(run::take_reading(rig.snapshot()), {{Rig::drive_port(2)}, {}});
  rig.run(delay);
  rig.set(2, flow, sim::bursts(kEightMebibytes / 0.002, 1000, 0.002));
  rig.run(5ms);
  rig.sampler->flush();
  tally.add(run::take_reading(rig.snapshot()));
  return tally.totals().ports.at(0).figure.directions.at(flow == kDmaRead ? kToDevice : kFromDevice).bytes;
}

TEST(ShortRun, IsCountedInFull) {
  for (const sim::Processor& processor : {skylake(), ice_lake()}) {
    for (const Flow flow : {kDmaRead, kDmaWrite}) {
      for (int run = 0; run < 12; ++run) {
        Drives rig(processor, 4);
        EXPECT_NEAR(short_run_total(rig, flow, run * 41ms).value(), kEightMebibytes, 64);
      }
    }
  }
}

// Each run has its burst a little later, and follows the one before at once or after a pause. So some of them would
// meet a check.
TEST(ShortRun, IsCountedInFullBesideTheDaemon) {
  Drives rig(ice_lake(), 4);
  rig.survey();
  for (int number = 0; number < 150; ++number) {
    rig.run(number % 3 * 397ms);
    run::Tally tally(rig.start_a_run(), {{Rig::drive_port(2)}, {}});
    rig.run(20ms + number * 5ms);
    rig.set(2, kDmaRead, {.bytes_per_second = kEightMebibytes / 0.002});
    rig.stall(2ms);  // a starved daemon does not even end a check in time
    rig.set(2, kDmaRead, {});
    rig.run(5ms);
    tally.add(rig.look());
    EXPECT_NEAR(tally.totals().ports.at(0).figure.directions.at(kToDevice).bytes.value(), kEightMebibytes, 64)
        << number;
  }
}

TEST(ShortRun, CannotKeepTheChecksAwayByStartingAgainAndAgain) {
  Drives rig(ice_lake(), 4);
  rig.set(2, kMmioRead, {.bytes_per_second = 1e6});
  rig.survey();
  for (int run = 0; run < 1200; ++run) {
    rig.start_a_run();
    rig.run(100ms);
  }
  EXPECT_NEAR(rig.error(2, kMmioRead), 0, 0.02);
  EXPECT_EQ(rig.flow(Rig::drive_port(2), kMmioRead).left_out, 0s);
}

TEST(ShortRun, HasNoTotalRatherThanZeroWhileTheFreeRunningUnitIsUnknown) {
  Drives reading(with_registers(0x8f, 3), 4);
  EXPECT_NEAR(short_run_total(reading, kDmaRead, 30ms).value(), kEightMebibytes, 64);
  Drives first_write(with_registers(0x8f, 3), 4);
  EXPECT_EQ(short_run_total(first_write, kDmaWrite, 30ms), std::nullopt);

  Drives later_write(with_registers(0x8f, 3), 4);
  later_write.set(0, kDmaWrite, {.bytes_per_second = 1e9});
  later_write.run(3s);
  EXPECT_NEAR(short_run_total(later_write, kDmaWrite, 30ms).value(), kEightMebibytes, 64);
}

TEST(SparseTraffic, RareBurstsOfAnIdlePortAreCounted) {
  for (const NamedProcessor& generation : generations()) {
    Drives rig(generation.processor, 4);
    rig.set(0, kDmaWrite, {.bytes_per_second = 3e9});
    rig.run(2s);
    for (const Flow flow : {kDmaRead, kDmaWrite}) rig.set(3, flow, sim::bursts(4e9, 7.31, 0.002));
    rig.run(1h);
    fmt::print("{}: reads {:+.2f} %, writes {:+.2f} %\n", generation.name, 100 * rig.error(3, kDmaRead),
               100 * rig.error(3, kDmaWrite));
    EXPECT_NEAR(rig.error(3, kDmaRead), 0, 0.03) << generation.name;
    EXPECT_NEAR(rig.error(3, kDmaWrite), 0, 0.001) << generation.name;
  }
}

TEST(FreeRunningUnit, OfAnotherStackIsNeverCreditedHere) {
  Drives rig(with_registers(0x8f, 3), 4);
  const sim::Wire twin{stack(1, 5), 0};
  rig.counters.set_traffic(twin, kDmaWrite, {.bytes_per_second = 2e9});
  rig.set(0, kDmaWrite, {.bytes_per_second = 2e9});
  rig.run(20s);
  EXPECT_GT(rig.flow(Rig::drive_port(0), kDmaWrite).coverage, 0.99) << "while the two are alike, either will do";
  rig.set(0, kDmaWrite, {});
  rig.counters.set_traffic(twin, kDmaWrite, sim::bursts(6e9, 3.1, 0.05));
  rig.run(60s);
  EXPECT_NEAR(rig.error(0, kDmaWrite), 0, 0.005);
}

TEST(Peak, BesideARivalOnALoadedHostIsARateThatOccurred) {
  for (const int drives : {1, 4}) {
    Drives rig(ice_lake(), drives);
    for (const Flow flow : {kDmaRead, kDmaWrite}) rig.set(0, flow, {.bytes_per_second = 1e9});
    const perf::Pmu pmu = *iio::find_unit(iio::uncore_of(rig.survey()).iio, 2);
    const auto rival =
        rig.counters.open(pmu, 4, std::vector(2, iio::encode_from_format(pmu, kDmaRead, 1)), perf::Priority::kShared);
    rival->enable();
    rig.counters.reading_lag = [random = std::mt19937_64(1)]() mutable {
      return Duration(random() % 8 == 0 ? 1000us : 0us);
    };
    rig.run(60s);
    for (const Utilization& way : rig.traffic(Rig::drive_port(0)).utilization)
      EXPECT_THAT(way.recent_peak_bytes_per_second().value(), testing::AllOf(testing::Gt(0.8e9), testing::Lt(1.1e9)));
  }
}

TEST(Peak, SurvivesALinkThatChangesWidth) {
  Drives rig(ice_lake(), 1);
  rig.survey();
  run::Tally tally(run::take_reading(rig.snapshot()), {});
  rig.set(0, kDmaRead, sim::bursts(4e9, 1000, 0.5));
  rig.run(2s);
  rig.board.train(address("b1:00.0"), 4, 1);
  rig.survey();
  rig.run(2s);
  EXPECT_NEAR(tally.add(run::take_reading(rig.snapshot()))
                  .ports.at(0)
                  .figure.directions[kToDevice]
                  .peak_bytes_per_second.value(),
              4e9, 100);
}

TEST(RewrittenRegisters, LeaveAPortWithoutARateUntilTheyStop) {
  Drives rig(ice_lake(), 1);
  const std::string port = Rig::drive_port(0);
  rig.set(0, kDmaRead, {.bytes_per_second = 2e9});
  rig.run(5s);
  for (int round = 0; round < 40; ++round) {
    rig.counters.rewrite_registers(stack(1, 2));
    rig.run(250ms);
  }
  EXPECT_EQ(rig.figure(port).source, FigureSource::kNone);
  EXPECT_THAT(rig.scrape(),
              testing::AllOf(HasSubstr("\npciemon_counters_up 0\n"), Not(HasSubstr("pciemon_dma_read_bytes"))));
  rig.run(35s);
  EXPECT_TRUE(rig.snapshot().counters_up());
  EXPECT_GT(rig.flow(port, kDmaRead).left_out, 9s);
  EXPECT_NEAR(rig.flow(port, kDmaRead).bytes_per_second.value(), 2e9, 100);
}

TEST(LongTurns, DropNoneOfAnIdlePortsTime) {
  for (const bool proxies : {false, true}) {
    Drives rig(with_registers(0x8f, 3), 8);
    rig.settings.turn = 50ms;
    rig.settings.write_assist = proxies;
    rig.settings.peer_to_peer = true;
    for (int part = 1; part < 8; ++part) rig.set(part, kDmaWrite, sim::bursts(6e9, 0.13, 0.02));
    rig.run(120s);
    for (const Flow flow : kFlows) {
      EXPECT_EQ(rig.flow(Rig::drive_port(0), flow).left_out, 0s) << kFlowNames.at(flow);
      EXPECT_GT(rig.flow(Rig::drive_port(0), flow).estimate.time, 119s) << kFlowNames.at(flow);
    }
  }
}

class PeerTraffic : public testing::TestWithParam<NamedProcessor> {};

TEST_P(PeerTraffic, BetweenTwoStacksIsNoticedAtBothEndsAndThenCounted) {
  Drives rig(GetParam().processor, 1);
  const std::string reader = Rig::drive_port(0);
  const std::string gpu = "0000:90:03.0";
  const sim::Wire gpu_wire{stack(1, 3), 0};
  rig.add_card(gpu, kGpu);
  rig.counters.connect(address(gpu), gpu_wire);
  rig.set(0, kDmaWrite, sim::bursts(1e9, 0.13, 0.02));
  rig.run(20s);
  EXPECT_NEAR(rig.error(0, kDmaWrite), 0, 1e-8) << "exact while there is no peer traffic";
  EXPECT_THAT(rig.scrape(), Not(HasSubstr("peer")));

  rig.set(0, kPeerRead, {.bytes_per_second = 6e9});
  rig.counters.set_traffic(gpu_wire, kReadByPeer, {.bytes_per_second = 6e9});
  rig.run(5s);
  EXPECT_NEAR(direction_rates(rig.traffic(reader))[kToDevice].value(), 6e9, 0.01e9);
  EXPECT_NEAR(direction_rates(rig.traffic(gpu))[kFromDevice].value(), 6e9, 0.01e9);
  rig.run(95s);
  EXPECT_NEAR(rig.error(0, kPeerRead), 0, 0.04);
  EXPECT_NEAR(rig.bytes(gpu, kReadByPeer), 600e9, 12e9);

  rig.set(0, kPeerRead, {});
  rig.counters.set_traffic(gpu_wire, kReadByPeer, {});
  rig.run(25s);
  EXPECT_EQ(rig.flow(reader, kDmaWrite).coverage, 1) << "and exact again afterwards";
}

TEST_P(PeerTraffic, OnASharedStackIsNotCalledDma) {
  Drives rig(GetParam().processor, 4);
  rig.set(0, kDmaWrite, {.bytes_per_second = 1e9});
  rig.run(5s);
  rig.set(0, kPeerWrite, {.bytes_per_second = 2e9});
  rig.set(1, kWrittenByPeer, {.bytes_per_second = 2e9});
  rig.run(100s);
  rig.finish();
  EXPECT_NEAR(rig.error(0, kDmaWrite), 0, 0.01);
  EXPECT_NEAR(rig.error(0, kPeerWrite), 0, 0.02);
  EXPECT_NEAR(rig.error(1, kWrittenByPeer), 0, 0.02);
}

INSTANTIATE_TEST_SUITE_P(Generations, PeerTraffic, testing::ValuesIn(generations()),
                         [](const auto& generation) { return generation.param.name; });

// The free-running counter also counts the answers to MMIO reads, which are 8 % of the light workload here.
TEST(ProxyScale, OfAHeavierWorkloadDoesNotOutlastIt) {
  for (const double earlier_rate : {80e6, 200e6, 1.3e9}) {
    Drives drives(ice_lake(), 4);
    const auto excess = [&] {
      return drives.bytes(Drives::drive_port(0), kDmaWrite) - drives.counters.moved(Drives::drive_wire(0), kDmaWrite);
    };
    drives.set(0, kDmaWrite, {earlier_rate});
    drives.run(30s);
    const double excess_before = excess();
    drives.set(0, kDmaWrite, {24e6});
    drives.set(0, kMmioRead, {2e6});
    drives.run(12s);
    drives.finish();
    EXPECT_LT(std::abs(excess() - excess_before), 0.03 * 12 * 24e6) << earlier_rate;
  }
}

TEST(HeavyMmio, GetsTurns) {
  Drives rig(ice_lake(), 4);
  rig.set(0, kMmioWrite, sim::bursts(4e9, 1, 0.2));
  rig.run(120s);
  EXPECT_GT(rig.flow(Rig::drive_port(0), kMmioWrite).observed, 0.08 * 120s);
  EXPECT_NEAR(rig.error(0, kMmioWrite), 0, 0.03);
  EXPECT_LT(rig.flow(Rig::drive_port(3), kMmioWrite).observed, 0.02 * 120s);
}

TEST(LyingProxy, IsReportedOnceAndTrustedAgainLater) {
  Drives rig(ice_lake(), 4);
  const std::string port = Rig::drive_port(0);
  rig.set(0, kDmaWrite, {.bytes_per_second = 1e9});
  rig.run(10s);
  const LogCapture log;
  rig.set(0, kMmioRead, sim::bursts(5e9, 0.7, 0.3));
  rig.run(10s);
  const double once_caught = rig.bytes(port, kDmaWrite);
  rig.run(50s);
  EXPECT_EQ(rig.traffic(port).write_assisted, false);
  EXPECT_NEAR(rig.bytes(port, kDmaWrite) - once_caught, 50e9, 0.1e9);
  EXPECT_THAT(log.lines(), testing::ElementsAre(HasSubstr("disagrees")));
  rig.set(0, kMmioRead, {});
  rig.run(40s);
  EXPECT_EQ(rig.traffic(port).write_assisted, true);
}

TEST(Refresh, GivesTheTotalsOfThisMomentWithTheRatesOfTheLastInterval) {
  Drives rig(ice_lake(), 1);
  rig.settings.interval = 10s;
  rig.set(0, kDmaRead, {.bytes_per_second = 1e9});
  rig.run(10s);
  rig.set(0, kDmaRead, {.bytes_per_second = 2e9});
  rig.run(3250ms);
  rig.sampler->refresh();
  EXPECT_NEAR(rig.bytes(Rig::drive_port(0), kDmaRead), 16.5e9, 8);
  EXPECT_NEAR(rig.flow(Rig::drive_port(0), kDmaRead).bytes_per_second.value(), 1e9, 1);
}

TEST(CustomEvent, ThatTheKernelRefusesCostsOnlyItself) {
  Drives rig(ice_lake(), 1);
  rig.counters.refuse_events(0x77);
  rig.settings.events = {{"refused", "", "uncore_iio", {{"event", 0x77}}},
                         {"misses", "", "uncore_iio", {{"event", 0x40}, {"umask", 0x20}}}};
  rig.set(0, kDmaRead, sim::bursts(1e9, 0.13, 0.02));
  rig.run(10s);
  EXPECT_TRUE(rig.snapshot().counters_up());
  EXPECT_NEAR(rig.error(0, kDmaRead), 0, 1e-8) << "an event that fits on the fourth counter leaves DMA exact";
  EXPECT_THAT(rig.scrape(), testing::AllOf(HasSubstr("event=\"misses\""), Not(HasSubstr("event=\"refused\""))));
}

TEST(StackWithoutReserve, IsCountedAsAWholeWhenItGainsPorts) {
  Rig rig(with_registers(0x8f, 3));
  rig.add_stack(stack(1, 2), "b0", 1);
  rig.run(1s);
  rig.counters.drop_privilege();
  rig.add_card("b0:01.0", kNic);
  rig.add_card("b0:05.0", kNic);
  rig.topology_settings.stacks[{0, 0xb0}] = stack(1, 9);
  EXPECT_THAT(mapping_problems(rig.survey()), testing::ElementsAre(HasSubstr("restart needed")));
  rig.counters.set_traffic({stack(1, 9), 4}, kDmaRead, {.bytes_per_second = 1e9});
  rig.run(2s);
  EXPECT_NEAR(rig.bytes("socket1/stack9/all", kDmaRead), 2e9, 8);
  EXPECT_TRUE(rig.snapshot().counters_up());
}

}  // namespace
}  // namespace pciemon::test
