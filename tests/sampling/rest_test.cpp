#include "support/drives.h"

namespace pciemon::test {
namespace {

class RestingStack : public testing::TestWithParam<NamedProcessor> {};

INSTANTIATE_TEST_SUITE_P(Generations, RestingStack, testing::ValuesIn(generations()),
                         [](const auto& each) { return each.param.name; });

// The traffic shows whose free-running counter is whose, and ends.
void work_and_come_to_rest(Drives& rig) {
  rig.start_bursts();
  rig.run(3s);
  rig.finish();
  rig.run(20s + 37ms * rig.seed);
}

TEST_P(RestingStack, WakesTheLoopForOneGuardAndLeavesNoTimeOut) {
  Drives rig(GetParam().processor, 4);
  work_and_come_to_rest(rig);
  const auto before = rig.snapshot().loop.wakeups;
  rig.run(60s);
  EXPECT_LT(rig.snapshot().loop.wakeups - before, 60 * 14U);
  for (const Flow flow : kHostFlows) EXPECT_EQ(rig.flow(Rig::drive_port(3), flow).left_out, 0s) << kFlowNames.at(flow);
}

TEST_P(RestingStack, CountsAFirstShortBurstOnItsPort) {
  int reads_caught = 0;
  for (std::uint64_t seed = 1; seed <= 20; ++seed) {
    Drives rig(GetParam().processor, 4, seed);
    work_and_come_to_rest(rig);
    const std::string port = Rig::drive_port(static_cast<int>(seed % 4));
    const PerDirection<double> before{rig.bytes(port, kDmaRead), rig.bytes(port, kDmaWrite)};
    for (const Flow flow : {kDmaRead, kDmaWrite})
      rig.set(static_cast<int>(seed % 4), flow, sim::bursts(5e9, 100, 0.002));
    rig.run(3s);
    EXPECT_NEAR(rig.bytes(port, kDmaWrite) - before[kFromDevice], 10e6, 0.1e6) << seed;
    // A gap beside the burst is filled at half of its span's rate, which adds a little.
    const double reads = rig.bytes(port, kDmaRead) - before[kToDevice];
    reads_caught += reads > 9.99e6 && reads < 11e6 ? 1 : 0;
  }
  EXPECT_GE(reads_caught, 19) << "the guard takes a three-hundredth of the time";
}

TEST_P(RestingStack, NoticesMmioWithoutDmaAsWellAsItsChecksWould) {
  double sum_of_errors = 0;
  for (std::uint64_t seed = 1; seed <= 20; ++seed) {
    Drives rig(GetParam().processor, 4, seed);
    work_and_come_to_rest(rig);
    rig.set(1, kMmioWrite, {2e6});
    rig.run(12s);
    rig.finish();
    EXPECT_NEAR(rig.error(1, kMmioWrite), 0, 0.06) << seed;
    sum_of_errors += rig.error(1, kMmioWrite);
  }
  EXPECT_NEAR(sum_of_errors / 20, 0, 0.015);
}

}  // namespace
}  // namespace pciemon::test
