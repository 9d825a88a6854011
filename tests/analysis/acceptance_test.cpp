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

}  // namespace
}  // namespace pciemon::test
