#include "pci/address.h"

#include "support/rig.h"

namespace pciemon::test {
namespace {

TEST(Address, AcceptsTheSpellingsOfLspciAndNvidia) {
  for (const char* text : {"0000:1b:00.1", "1B:00.1", "00000000:1B:00.1", "0:1b:0.1"}) {
    EXPECT_EQ(to_string(address(text)), "0000:1b:00.1");
  }
  EXPECT_EQ(to_string(address("10000:80:01.0")), "10000:80:01.0");
}

TEST(Address, RefusesWhatCannotExist) {
  for (const char* text :
       {"", "1b:00", "100:00.0", "1b:20.0", "1b:00.8", "0:0:1b:00.0", "1b.0:00", "zz:00.0", "1b:00.0 "}) {
    EXPECT_EQ(pci::parse_address(text), std::nullopt) << text;
  }
}

}  // namespace
}  // namespace pciemon::test
