// The errors of ports that share a stack. docs/architecture.md quotes what these print.

#include <fmt/format.h>

#include "support/drives.h"

namespace pciemon::test {
namespace {

// Prints the spread of the worst port's error over some seeds, and returns the errors in order.
std::vector<double> spread_over_seeds(const std::string& what, std::uint64_t seeds,
                                      const std::function<double(std::uint64_t)>& worst_error) {
  std::vector<double> errors;
  for (std::uint64_t seed = 0; seed < seeds; ++seed) errors.push_back(worst_error(seed));
  std::ranges::sort(errors);
  fmt::print("{}: median {:.2f} %, at most {:.2f} %\n", what, 100 * errors[errors.size() / 2], 100 * errors.back());
  return errors;
}

class Accuracy : public testing::TestWithParam<NamedProcessor> {
 protected:
  static std::unique_ptr<Drives> started(int drives, std::uint64_t seed) {
    auto rig = std::make_unique<Drives>(GetParam().processor, drives, seed);
    rig->run(2s + seed * 7ms);
    rig->slow_down_calls(20us);
    return rig;
  }
};

TEST_P(Accuracy, AMinuteOfBurstsOnFourDrivesIsWithinOnePercent) {
  const auto errors = spread_over_seeds("four drives", 100, [](std::uint64_t seed) {
    const auto rig = started(4, seed);
    rig->start_bursts();
    rig->run(60s);
    rig->finish();
    EXPECT_EQ(rig->snapshot().statistics.assist_disagreements, 0U) << "seed " << seed;
    return rig->worst_error();
  });
  EXPECT_LT(errors.back(), 0.01);
}

TEST_P(Accuracy, FourBusyDrivesTakeAtMostFifteenEnablesASecond) {
  const auto rig = started(4, 1);
  rig->start_bursts();
  for (int part = 0; part < 4; ++part) rig->set(part, kMmioWrite, {.bytes_per_second = 2e6});
  rig->run(5s);
  const auto before = rig->snapshot().statistics.enables;
  rig->run(100s);
  // Each of the other, silent stacks is programmed again every 20 seconds.
  const auto others = static_cast<double>(rig->snapshot().machine->stacks.size() - 1);
  EXPECT_LE(static_cast<double>(rig->snapshot().statistics.enables - before) / 100 - others / 20, 15);
}

// As tests/virtual-xeon/misleading.sh.
TEST_P(Accuracy, ProxiesThatLieChangeScaleOrDieCostUnderFivePercent) {
  const auto errors = spread_over_seeds("misleading", 50, [](std::uint64_t seed) {
    const auto rig = started(4, seed);
    rig->start_bursts();
    rig->set(3, kPeerWrite, sim::bursts(3e9, 0.7, 0.06));
    rig->run(15s);
    rig->counters.set_request_bytes(Rig::drive_wire(0), 32);
    rig->counters.set_request_bytes(Rig::drive_wire(2), 0);
    rig->run(20s);
    rig->counters.set_request_bytes(Rig::drive_wire(0), 64);
    rig->counters.set_request_bytes(Rig::drive_wire(1), 16);
    rig->run(25s);
    rig->finish();
    return rig->worst_error();
  });
  EXPECT_LT(errors[errors.size() / 2], 0.025);
  EXPECT_LT(errors.back(), 0.05);
}

// As in tests/virtual-xeon/traffic. MMIO has no proxy, and its error is in not knowing when it began and ended.
TEST_P(Accuracy, SteadyTrafficOfTwelveSecondsIsWithinFivePercentInEveryFlow) {
  for (const int drives : {2, 4, GetParam().processor.parts}) {
    const auto errors = spread_over_seeds(fmt::format("steady on {}", drives), 60, [&](std::uint64_t seed) {
      const auto rig = started(drives, seed);
      for (int part = 0; part < drives; ++part) {
        for (const auto& [flow, rate] :
             {std::pair{kDmaRead, 40e6}, {kDmaWrite, 24e6}, {kMmioWrite, 4e6}, {kMmioRead, 2e6}})
          rig->set(part, flow, {.bytes_per_second = rate * (1 + part)});
      }
      rig->run(12500ms);
      rig->finish();
      return rig->worst_error({kDmaRead, kDmaWrite, kMmioRead, kMmioWrite});
    });
    EXPECT_LT(errors.back(), 0.05) << drives << " drives";
  }
}

TEST_P(Accuracy, ADaemonThatIsHeldFor300MillisecondsAtATimeLosesNothing) {
  const auto errors = spread_over_seeds("throttled", 20, [](std::uint64_t seed) {
    const auto rig = started(4, seed);
    rig->start_bursts();
    rig->run_throttled(60s);
    rig->finish();
    EXPECT_LT(rig->worst_error({kDmaWrite}), 0.001);
    for (int part = 0; part < 4; ++part) EXPECT_EQ(rig->flow(Rig::drive_port(part), kDmaRead).left_out, 0s);
    return rig->worst_error();
  });
  EXPECT_LT(errors.back(), 0.07) << "a stall that falls into a check leaves a gap in the other ports' reads";
}

INSTANTIATE_TEST_SUITE_P(Generations, Accuracy, testing::ValuesIn(generations()),
                         [](const auto& generation) { return generation.param.name; });

// Only a check that falls into a burst catches the proxy. Once in a hundred times, those at the usual pace would all
// miss for longer than a lie can be corrected.
TEST(DeadProxySweep, IsCaughtInTimeOnAPortThatBursts) {
  const auto errors = spread_over_seeds("dead proxy", 300, [](std::uint64_t seed) {
    Drives rig(ice_lake(), 4, seed);
    rig.start_bursts();
    rig.run(15s);
    rig.counters.set_request_bytes(Rig::drive_wire(2), 0);
    rig.run(45s);
    rig.finish();
    return std::abs(rig.error(2, kDmaRead));
  });
  EXPECT_LT(errors.back(), 0.05);
}

TEST(EightDrives, TakeTurnsInTwoGroups) {
  const auto errors = spread_over_seeds("eight drives", 50, [](std::uint64_t seed) {
    Drives rig(with_registers(0x8f, 3), 8, seed);
    rig.run(2s);
    rig.start_bursts();
    rig.run(60s);
    rig.finish();
    return rig.worst_error();
  });
  EXPECT_LT(errors[errors.size() / 2], 0.025);
  EXPECT_LT(errors[errors.size() * 9 / 10], 0.05);
}

class Sweep : public testing::TestWithParam<std::tuple<int, bool>> {};

// Every port bursts for a quarter of each period, at periods 20 % apart and at the multiples of the mean turn and
// cycle, which are the ones that a fixed rotation beats with: it would be off by 100 % or more.
TEST_P(Sweep, NoPeriodBeatsWithTheSchedule) {
  const auto [ports, proxies] = GetParam();
  std::vector<double> periods{0.1, 0.3, 0.6, 0.9};
  for (int step = 0; step <= 45; ++step) periods.push_back(0.001 * std::pow(5000, step / 45.0));
  for (int turns = 1; turns <= 8; ++turns) periods.push_back(0.013 * turns);
  const double limit = proxies ? (ports <= 4 ? 0.005 : 0.03) : 0.02 * ports;
  double worst = 0;
  double sum = 0;
  for (const double period : periods) {
    Drives rig(with_registers(0x8f, 3), ports, static_cast<std::uint64_t>(period * 1e6));
    rig.settings.write_assist = proxies;
    for (int part = 0; part < ports; ++part) {
      for (const Flow flow : {kDmaRead, kDmaWrite}) rig.set(part, flow, sim::bursts(6e9, period, period / 4));
    }
    rig.run(300s);
    rig.finish();
    EXPECT_LT(rig.worst_error(), limit) << "period " << period;
    worst = std::max(worst, rig.worst_error());
    for (int part = 0; part < ports; ++part) sum += rig.error(part, kDmaRead) + rig.error(part, kDmaWrite);
  }
  const double bias = sum / static_cast<double>(periods.size()) / ports / 2;
  EXPECT_NEAR(bias, 0, 0.002);
  fmt::print("{} ports: worst error {:.2f} %, mean {:+.3f} %\n", ports, 100 * worst, 100 * bias);
}

INSTANTIATE_TEST_SUITE_P(Ports, Sweep, testing::Combine(testing::Values(2, 4, 5, 8), testing::Bool()));

}  // namespace
}  // namespace pciemon::test
