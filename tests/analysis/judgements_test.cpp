#include "model/rates.h"

#include "analysis/status.h"
#include "support/rig.h"

namespace pciemon::test {
namespace {

using testing::ElementsAre;

TEST(DirectionTotals, IncludePeersAndMmioWritesButNotMmioReads) {
  FlowValues flows;
  flows[kDmaRead] = 1;
  flows[kDmaWrite] = 10;
  flows[kMmioRead] = 100;
  flows[kMmioWrite] = 1000;
  flows[kPeerRead] = 10'000;
  flows[kPeerWrite] = 100'000;
  EXPECT_THAT(direction_totals(flows), ElementsAre(11'001, 100'010));
  flows[kDmaWrite].reset();
  EXPECT_THAT(direction_totals(flows), ElementsAre(11'001, std::nullopt));
}

TEST(Saturation, IsJudgedAtTheCurrentSpeedAndNeverByAStaleOne) {
  Rig rig(with_registers(0x8f, 3));
  rig.add_drives(1);
  rig.board.train(address("b1:00.0"), 1, 4);  // 1 GB/s, of a capacity of 7.9
  rig.survey();
  LinkFigure figure = rig.figure(Rig::drive_port(0));
  const auto saturates = [&](std::optional<double> rate) {
    figure.bytes_per_second[kToDevice] = rate;
    return is_saturated(figure.utilization_now(kToDevice));
  };
  EXPECT_FALSE(saturates(0.69e9));
  EXPECT_TRUE(saturates(0.71e9));
  EXPECT_FALSE(saturates(2e9)) << "the link has sped up since it was read";
  EXPECT_TRUE(saturates(6e9));
  EXPECT_FALSE(saturates(std::nullopt));
}

TEST(Problems, AllReachDoctorWithTheirOwnRemedy) {
  Rig rig(with_registers(0x8f, 3));
  rig.run(1s);
  Snapshot snapshot = rig.snapshot();
  snapshot.problems = {{Problem::Kind::kOther, "socket0/stack1", "one; with a semicolon", "first remedy"},
                       {Problem::Kind::kDescriptors, "", "two", "second remedy"}};
  std::vector<std::string> failures;
  for (const analysis::Finding& finding : analysis::diagnose(snapshot, {}).findings) {
    if (finding.verdict == analysis::Finding::kFailure)
      failures.push_back(finding.check + "|" + finding.text + "|" + finding.remedy);
  }
  EXPECT_THAT(failures, ElementsAre("counters|socket0/stack1: one; with a semicolon|first remedy",
                                    "descriptors|two|second remedy"));
}

}  // namespace
}  // namespace pciemon::test
