#include "analysis/acceptance.h"

#include "support/rig.h"

namespace pciemon::test {
namespace {

TEST(Acceptance, ErrorsAfterTheLookUnderLoadFailTheNode) {
  Rig rig(ice_lake());
  rig.add_drives(1);
  const pci::Address drive = address("b1:00.0");
  const auto look_with_errors = [&](int errors) {
    rig.board.set_errors(drive, errors);
    return rig.surveyor().survey({});
  };
  const auto before = look_with_errors(3);
  const auto loaded = look_with_errors(4);
  const auto passes = [&](const Machine& after) {
    const analysis::TriedDevice tried{{}, analysis::links_of(drive, {before.get(), loaded.get(), &after})};
    return has_passed(analysis::judge_node({.devices = {tried}}, nullptr));
  };
  EXPECT_TRUE(passes(*look_with_errors(5)));
  EXPECT_FALSE(passes(*look_with_errors(500)));
}

std::vector<std::string> failed_checks(const analysis::TriedNode& node, const analysis::BaselineMatch* match) {
  std::vector<std::string> checks;
  for (const analysis::CheckRow& row : judge_node(node, match, {.tolerance = 0.2})) {
    if (row.result == analysis::CheckRow::kFailed) checks.push_back(row.check);
  }
  return checks;
}

TEST(Acceptance, ADriveFarBehindItsModelFailsWithoutABaselineAndNoBottleneckIsMadeUp) {
  analysis::TriedNode node;
  for (const double rate : {733e6, 500e6, 31e6})
    node.devices.push_back(
        {{}, {{.address = std::to_string(rate), .label = std::to_string(rate)}}, {rate, "", false}, 1});
  EXPECT_THAT(failed_checks(node, nullptr), testing::ElementsAre("alone"));
  EXPECT_FALSE(hop_shared_by_drives(node));
  node.devices[1].links = node.devices[0].links;
  EXPECT_TRUE(hop_shared_by_drives(node));
}

TEST(Acceptance, EachLinkSettingMustBeTheGoodNodes) {
  const auto node_with = [](const pci::FunctionSettings& settings) {
    Rig rig(ice_lake());
    rig.add_drives(1);
    for (const char* end : {"b0:01.0", "b1:00.0"}) rig.board.configure(address(end), settings);
    const Machine& machine = rig.survey();
    return analysis::TriedNode{
        .devices = {{{}, analysis::links_of(address("b1:00.0"), {&machine, &machine, &machine})}}};
  };
  const analysis::TriedNode good = node_with(sim::kUsualSettings);
  const analysis::BaselineMatch match{good, {0}};
  EXPECT_THAT(failed_checks(good, &match), testing::IsEmpty());
  EXPECT_THAT(failed_checks(node_with({128, 256, 128, false, true, false, true, true}), &match),
              testing::ElementsAre("acs", "aspm", "payload", "requests", "tags"));
}

}  // namespace
}  // namespace pciemon::test
