#include "analysis/acceptance.h"
#include "support/working_cards.h"

namespace pciemon::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// A drive whose port is counted, or with the parameter one on a host without counters.
class Judgements : public testing::TestWithParam<bool> {
 protected:
  Judgements() {
    rig.board.set_errors(drive.address, 900);
    server.start();
  }

  std::vector<std::string> series(const std::string& metric) const {
    const std::string scrape = rig.scrape();
    std::vector<std::string> found;
    for (const auto line : split(scrape, '\n')) {
      if (line.starts_with(metric + "{")) found.emplace_back(line);
    }
    return found;
  }

  void work(double rate) {
    server.move(drive, kFromDevice, rate);
    rig.survey();
    server.work(3s);
  }

  WorkingCards server{GetParam() ? sim::Processor{.model = 0x4f, .units = {}} : ice_lake()};
  Rig& rig = server.rig;
  WorkingCard& drive = server.add("20:02.0", kDrive, "block");
};

TEST_P(Judgements, NameEachCardWithItsSource) {
  work(0);
  EXPECT_THAT(
      series("pciemon_link_usage_info"),
      ElementsAre(AllOf(HasSubstr(GetParam() ? R"(source="own")" : R"(source="cpu")"), HasSubstr("meant_to_be_busy"))));
  EXPECT_EQ(rig.scrape().find("only_own=") != std::string::npos, GetParam());
  EXPECT_THAT(series("pciemon_link_condition_info"), IsEmpty());
}

TEST_P(Judgements, CallSaturationAvoidableOnlyOnADegradedLink) {
  work(0.6 * kDriveLineRate);
  EXPECT_THAT(series("pciemon_link_saturated_ratio"), IsEmpty());
  work(0.8 * kDriveLineRate);
  EXPECT_THAT(series("pciemon_link_saturated_ratio"),
              ElementsAre(AllOf(HasSubstr("from_device"), Not(HasSubstr("avoidable")))));
  rig.board.train(drive.address, 3, 4);
  work(0.4 * kDriveLineRate);
  EXPECT_THAT(series("pciemon_link_saturated_ratio"), ElementsAre(HasSubstr("avoidable")));
}

TEST_P(Judgements, CallASlowedLinkOfACardThatMayRestSlowOnlyUnderLoad) {
  rig.board.set(drive.address, "class", "0x118000");
  rig.board.train(drive.address, 3, 4);
  work(0);
  EXPECT_THAT(series("pciemon_link_condition_info"), ElementsAre(HasSubstr(R"(kind="slowed")")));
  work(1e9);
  EXPECT_THAT(series("pciemon_link_condition_info"), Contains(HasSubstr(R"(kind="slow")")));
}

TEST_P(Judgements, ReportABurstOfErrorsFor15MinutesAndNotOldOnes) {
  rig.board.set_errors(drive.address, 910);
  work(0);
  EXPECT_THAT(series("pciemon_link_condition_info"), IsEmpty());
  rig.board.set_errors(drive.address, 911);
  work(0);
  EXPECT_THAT(series("pciemon_link_condition_info"),
              ElementsAre(HasSubstr(R"(kind="errors",end="device",errors="correctable")")));
  rig.stall(15min);
  work(0);
  EXPECT_THAT(series("pciemon_link_condition_info"), IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(WithAndWithoutCounters, Judgements, testing::Bool());

TEST(JudgementsOfADoubtedPort, AreNone) {
  WorkingCards server{with_registers(0xaf)};
  WorkingCard& drive = server.add("20:02.0", kDrive, "block");
  server.start();
  drive.wire = {stack(0, 7), 0};
  server.move(drive, kFromDevice, 0.8 * kDriveLineRate);
  server.work(25s);
  EXPECT_THAT(server.rig.scrape(), AllOf(HasSubstr(R"(trust="doubted")"), Not(HasSubstr("meant_to_be_busy=")),
                                         Not(HasSubstr("pciemon_link_saturated_ratio{")), Not(HasSubstr("only_own="))));
}

TEST(ErrorsThatTheFirmwareHandles, AreAbsentAndSaidToBeUnseen) {
  Rig rig(ice_lake());
  rig.add_stack(stack(0, 1), "20");
  const pci::Address drive = rig.add_card("20:02.0", kDrive);
  rig.board.set_errors(drive, 0);
  rig.board.sysfs.remove("bus/pci/devices/0000:20:02.0/0000:20:02.0:pcie002");
  const Machine& machine = rig.survey();
  EXPECT_THAT(rig.scrape(), Not(HasSubstr("pciemon_link_errors_total{")));
  EXPECT_THAT(rig.diagnose().findings, Contains(testing::Field(&analysis::Finding::check, "errors")));
  const analysis::TriedNode node{
      .devices = {{machine.known_devices.at(0), analysis::links_of(drive, {&machine, &machine, &machine})}}};
  EXPECT_THAT(judge_node(node, nullptr),
              Contains(testing::Field(&analysis::CheckRow::found, HasSubstr("cannot be seen"))));
}

}  // namespace
}  // namespace pciemon::test
