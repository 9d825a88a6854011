#include <numeric>

#include "support/rig.h"

namespace pciemon::test {
namespace {

constexpr double kGen4x4 = 16e9 * 128 / 130 / 8 * 4;

const Utilization& utilization(const Rig& rig, Direction direction) {
  return rig.traffic(Rig::drive_port(0)).utilization.at(direction);
}

class BurstBetweenScrapes : public testing::TestWithParam<std::tuple<int, Flow, int>> {};

TEST_P(BurstBetweenScrapes, ShowsInTheCounterTheHistogramAndThePeak) {
  const auto [ports, flow, seed] = GetParam();
  const Direction direction = flow == kDmaRead ? kToDevice : kFromDevice;
  Rig rig(ports == 4 ? ice_lake() : with_registers(0x8f, 3));
  rig.seed = static_cast<std::uint64_t>(seed);
  rig.add_drives(ports);
  // Some earlier traffic has shown which free-running unit is the stack's.
  if (ports == 8) rig.counters.set_traffic(Rig::drive_wire(7), kDmaWrite, {.bytes_per_second = 1e8});
  rig.run(15s + seed * 37ms);
  rig.counters.set_traffic(Rig::drive_wire(0), flow, sim::bursts(0.6 * kGen4x4, 1000, 0.2));
  rig.run(15s);
  const double burst = 0.6 * kGen4x4 * 0.2;
  EXPECT_NEAR(rig.bytes(Rig::drive_port(0), flow), burst, ports == 1 ? 4 : ports == 4 ? burst / 50 : burst / 8);
  const auto& samples = utilization(rig, direction).samples;
  EXPECT_GE(std::reduce(samples.begin() + 6, samples.end()), 1U) << "above 50 %";
  // At 60 %, there is room below the limit of 100 % for an overstated peak to show.
  EXPECT_LE(utilization(rig, direction).recent_peak.value(), 0.6 * (ports == 1 ? 1.000001 : 1.1));
  EXPECT_GE(utilization(rig, direction).recent_peak.value(), ports == 1 ? 0.599999 : 0.5);
  EXPECT_EQ(utilization(rig, direction == kToDevice ? kFromDevice : kToDevice).recent_peak, 0);
  rig.run(75s);
  EXPECT_EQ(utilization(rig, direction).recent_peak, 0);
}

INSTANTIATE_TEST_SUITE_P(Ports, BurstBetweenScrapes,
                         testing::Combine(testing::Values(1, 4, 8), testing::Values(kDmaRead, kDmaWrite),
                                          testing::Range(1, 6)));

TEST(Utilization, TheHistogramTellsHowLongALinkWasSaturated) {
  Rig rig(with_registers(0x8f, 3));
  rig.add_drives(1);
  rig.counters.set_traffic(Rig::drive_wire(0), kDmaRead, sim::bursts(0.75 * kGen4x4, 10, 2));
  rig.run(100s);
  EXPECT_THAT(utilization(rig, kToDevice).samples, testing::ElementsAre(800, 0, 0, 0, 0, 0, 0, 200, 0, 0));
}

TEST(Utilization, LeavesOutMmioReads) {
  Rig rig(with_registers(0x8f, 3));
  rig.add_drives(1);
  rig.counters.set_traffic(Rig::drive_wire(0), kMmioRead, {.bytes_per_second = 4e9});
  rig.counters.set_traffic(Rig::drive_wire(0), kMmioWrite, {.bytes_per_second = kGen4x4 / 4});
  rig.run(1s);
  EXPECT_EQ(utilization(rig, kFromDevice).recent_peak, 0);
  EXPECT_NEAR(utilization(rig, kToDevice).recent_peak.value(), 0.25, 1e-6);
}

}  // namespace
}  // namespace pciemon::test
