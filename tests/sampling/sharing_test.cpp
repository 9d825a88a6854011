#include <fmt/core.h>

#include <cmath>

#include "support/rig.h"

namespace pciemon::test {
namespace {

double error_in(Rig& rig, int part, Flow flow) {
  return rig.bytes(Rig::drive_port(part), flow) / rig.counters.moved(Rig::drive_wire(part), flow) - 1;
}

// Traffic ends and the turns go on, so that every byte has been heard of.
void finish(Rig& rig, int ports) {
  for (int part = 0; part < ports; ++part) {
    for (const Flow flow : kFlows) rig.counters.set_traffic(Rig::drive_wire(part), flow, {});
  }
  rig.run(2s);
}

class Sweep : public testing::TestWithParam<std::tuple<int, bool>> {};

// Every port bursts for a quarter of each period, at periods 10 % apart and at the multiples of the mean turn, which
// are the ones that a fixed rotation beats with: it would be off by 100 % or more. The limit is about
// four standard deviations of the sampling noise, which grows with the ports.
TEST_P(Sweep, NoPeriodBeatsWithThePolicy) {
  const auto [ports, write_assist] = GetParam();
  std::vector<double> periods;
  for (int step = 0; step <= 90; ++step) periods.push_back(0.001 * std::pow(5000, step / 90.0));
  for (int turns = 1; turns <= 16; ++turns) periods.insert(periods.end(), {0.013 * 18 / 28 * turns, 0.013 * turns});
  double worst = 0;
  double sum = 0;
  for (const double period : periods) {
    Rig rig(with_registers(0x8f, 3));
    rig.settings.write_assist = write_assist;
    rig.seed = static_cast<std::uint64_t>(period * 1e6) + static_cast<unsigned>(ports);
    rig.add_drives(ports);
    for (int part = 0; part < ports; ++part) {
      for (const Flow flow : {kDmaRead, kDmaWrite}) {
        rig.counters.set_traffic(Rig::drive_wire(part), flow, sim::bursts(6e9, period, period / 4));
      }
    }
    rig.run(300s);
    finish(rig, ports);
    for (int part = 0; part < ports; ++part) {
      for (const Flow flow : {kDmaRead, kDmaWrite}) {
        const double error = error_in(rig, part, flow);
        EXPECT_LT(std::abs(error), (write_assist ? 0.01 : 0.02) * ports)
            << "period " << period << ", part " << part << ", flow " << flow;
        worst = std::max(worst, std::abs(error));
        sum += error;
      }
    }
  }
  const double bias = sum / static_cast<double>(periods.size()) / ports / 2;
  EXPECT_NEAR(bias, 0, 0.002);
  fmt::print("{} ports: worst error {:.2f} %, mean {:+.3f} %\n", ports, 100 * worst, 100 * bias);
}

INSTANTIATE_TEST_SUITE_P(Ports, Sweep, testing::Combine(testing::Range(2, 9), testing::Bool()));

class Sharing : public testing::Test {
 protected:
  Sharing() { rig.add_drives(4); }
  void set(int part, Flow flow, const sim::Traffic& traffic) {
    rig.counters.set_traffic(Rig::drive_wire(part), flow, traffic);
  }

  Rig rig{with_registers(0x8f, 3)};
  std::string first = Rig::drive_port(0);
};

// The traffic of tests/virtual-xeon/four-drives.sh, for a minute, with a hundred seeds.
TEST(FourDrives, StayWithinFivePercent) {
  const std::array<sim::Traffic, 4> rhythms{{{.bytes_per_second = 3e9},
                                             sim::bursts(6e9, 0.016, 0.004),
                                             sim::bursts(6e9, 0.13, 0.02),
                                             sim::bursts(6e9, 1, 0.2)}};
  std::vector<double> worst(100);
  for (std::size_t seed = 0; seed < worst.size(); ++seed) {
    Rig rig(with_registers(0x8f, 3));
    rig.seed = seed;
    rig.add_drives(4);
    rig.run(2s);
    for (int part = 0; const sim::Traffic& rhythm : rhythms) {
      rig.counters.set_traffic(Rig::drive_wire(part), kDmaRead, rhythm);
      rig.counters.set_traffic(Rig::drive_wire(3 - part), kDmaWrite, rhythm);
      ++part;
    }
    rig.run(60s);
    finish(rig, 4);
    for (int part = 0; part < 4; ++part) {
      worst[seed] =
          std::max({worst[seed], std::abs(error_in(rig, part, kDmaRead)), std::abs(error_in(rig, part, kDmaWrite))});
    }
  }
  std::ranges::sort(worst);
  EXPECT_LT(worst[50], 0.025);
  EXPECT_LT(worst[95], 0.05);
  fmt::print("worst port: median {:.2f} %, at most {:.2f} %\n", 100 * worst[50], 100 * worst.back());
}

// As in tests/virtual-xeon/traffic. All the error is in not knowing when, between two turns, a flow began and ended.
TEST(SteadyTraffic, OfTwelveSecondsIsWithinFivePercentInEveryFlow) {
  const std::map<Flow, double> rates{{kDmaRead, 40e6}, {kDmaWrite, 24e6}, {kMmioWrite, 4e6}, {kMmioRead, 2e6}};
  for (const int ports : {2, 3, 4, 6, 8}) {
    double worst = 0;
    for (int seed = 0; seed < 200; ++seed) {
      Rig rig(with_registers(0x8f, 3));
      rig.seed = static_cast<std::uint64_t>(seed);
      rig.add_drives(ports);
      rig.run(2s + seed * 7ms);
      for (int part = 0; part < ports; ++part) {
        for (const auto& [flow, rate] : rates)
          rig.counters.set_traffic(Rig::drive_wire(part), flow, {.bytes_per_second = rate});
      }
      rig.run(12s);
      finish(rig, ports);
      for (int part = 0; part < ports; ++part) {
        for (const auto& entry : rates) worst = std::max(worst, std::abs(error_in(rig, part, entry.first)));
      }
    }
    EXPECT_LT(worst, 0.05) << ports << " ports";
    fmt::print("{} ports: at most {:.2f} %\n", ports, 100 * worst);
  }
}

TEST_F(Sharing, ALoneBusyPortGetsMostOfTheTime) {
  set(0, kDmaRead, {.bytes_per_second = 3e9});
  rig.run(60s);
  EXPECT_GT(rig.flow(first, kDmaRead).observed, 0.7 * 60s);
  EXPECT_GT(rig.flow(Rig::drive_port(3), kDmaRead).observed, 0.1 * 60s) << "idle ports are still watched";
}

TEST_F(Sharing, SmoothTrafficHalvesTheWakeUps) {
  const auto wakeups_in_a_minute = [&] {
    const auto before = rig.snapshot().statistics.wakeups;
    rig.run(60s);
    return static_cast<double>(rig.snapshot().statistics.wakeups - before);
  };
  for (int part = 0; part < 4; ++part) set(part, kDmaRead, {.bytes_per_second = 3e9, .swell = 0.5});
  rig.run(20s);
  const double smooth = wakeups_in_a_minute();
  set(0, kDmaRead, sim::bursts(6e9, 1, 0.2));
  rig.run(2s);
  EXPECT_NEAR(wakeups_in_a_minute() / smooth, 2, 0.1);
}

TEST_F(Sharing, RareShortBurstsOfAnIdlePortAreNotUndercounted) {
  set(0, kDmaRead, {.bytes_per_second = 3e9});
  set(3, kDmaRead, sim::bursts(6e9, 23, 0.05));
  rig.run(12h);
  EXPECT_NEAR(error_in(rig, 3, kDmaRead), 0, 0.05);
}

TEST_F(Sharing, TheFreeRunningCounterMakesBurstyWritesNearlyExact) {
  for (int part = 0; part < 4; ++part) set(part, kDmaWrite, sim::bursts(6e9, 0.13 + 0.01 * part, 0.02));
  rig.run(600s);
  EXPECT_EQ(rig.traffic(first).write_assisted, true);
  EXPECT_GT(rig.flow(first, kDmaRead).observed, 0.4 * 600s) << "which frees a counter for reads";
  finish(rig, 4);

  for (int part = 0; part < 4; ++part) EXPECT_NEAR(error_in(rig, part, kDmaWrite), 0, 0.003);
}

TEST_F(Sharing, APortThatMovesItsDataByMmioKeepsItsFullTurns) {
  for (int part = 0; part < 4; ++part) set(part, kDmaRead, {.bytes_per_second = 1e9});
  set(0, kMmioWrite, sim::bursts(4e9, 1, 0.2));
  rig.run(60s);
  EXPECT_GT(rig.flow(first, kMmioWrite).observed, 0.25 * 60s);
  EXPECT_LT(rig.flow(Rig::drive_port(3), kMmioWrite).observed, 0.1 * 60s);
}

TEST_F(Sharing, WhatElseTheFreeRunningCounterIncludesIsNotCalledDma) {
  set(0, kDmaWrite, {.bytes_per_second = 1e9});
  set(0, kPeerWrite, {.bytes_per_second = 2e9});
  set(1, kPeerWrite, sim::bursts(5e9, 0.5, 0.2));
  rig.run(30s);
  finish(rig, 4);
  EXPECT_NEAR(error_in(rig, 0, kDmaWrite), 0, 0.01);
  EXPECT_EQ(rig.bytes(Rig::drive_port(1), kDmaWrite), 0);
}

TEST_F(Sharing, FallsBackAndSaysSoWhileTheTwoCountersDisagree) {
  set(0, kDmaWrite, {.bytes_per_second = 1e9});
  rig.run(10s);
  const LogCapture log;
  set(0, kPeerWrite, sim::bursts(5e9, 0.7, 0.3));
  rig.run(60s);
  EXPECT_EQ(rig.traffic(first).write_assisted, false);
  EXPECT_NEAR(error_in(rig, 0, kDmaWrite), 0, 0.005);
  EXPECT_EQ(rig.snapshot().statistics.assist_disagreements, 1U);
  EXPECT_THAT(log.lines(), testing::ElementsAre(testing::HasSubstr("disagrees")));
  set(0, kPeerWrite, {});
  rig.run(40s);
  EXPECT_EQ(rig.traffic(first).write_assisted, true);
}

TEST_F(Sharing, CountersNeverStepBack) {
  set(0, kDmaWrite, sim::bursts(6e9, 1.7, 0.1));
  set(0, kMmioRead, sim::bursts(1e9, 41, 3));
  set(0, kDmaRead, sim::bursts(6e9, 0.016, 0.004));
  PerFlow<double> last{};
  for (int second = 0; second < 200; ++second) {
    rig.run(1s);
    for (const Flow flow : sampling::kHostFlows) {
      const double bytes = rig.bytes(first, flow);
      ASSERT_GE(bytes, std::exchange(last.at(flow), bytes));
    }
  }
  EXPECT_GT(last[kDmaWrite], 0);
}

}  // namespace
}  // namespace pciemon::test
