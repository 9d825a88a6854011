#include "host/text.h"

#include "support/rig.h"

namespace pciemon::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST(Text, IntegersAreWholeAndInRange) {
  EXPECT_EQ(parse_integer<int>("0x1f"), 31);
  EXPECT_EQ(parse_integer<int>("-1"), -1);
  EXPECT_EQ(parse_integer<int>("010"), 10);
  for (const char* bad : {"", "0x", "12x", " 1", "256", "-1"})
    EXPECT_EQ(parse_integer<std::uint8_t>(bad), std::nullopt) << bad;
}

TEST(Text, NumberListsKeepTheirOrder) {
  EXPECT_THAT(parse_number_list("122,2-4\n"), ElementsAre(122, 2, 3, 4));
  for (const char* bad : {"", "3-1", "1-2-3", "0-99999999", "a", "1,,2", "-1"})
    EXPECT_THAT(parse_number_list(bad), IsEmpty()) << bad;
}

TEST(Text, PrintableKeepsUtf8AndReplacesTheRest) {
  EXPECT_EQ(printable("Slot \u00e9 \u20ac \U0001F600"), "Slot \u00e9 \u20ac \U0001F600");
  EXPECT_EQ(printable("a\x1b[2J\n"), "a\uFFFD[2J\uFFFD");
  EXPECT_EQ(printable("\xc2\x9b"), "\uFFFD\uFFFD");            // a C1 control
  EXPECT_EQ(printable("\xc0\xaf"), "\uFFFD\uFFFD");            // overlong
  EXPECT_EQ(printable("\xed\xa0\x80"), "\uFFFD\uFFFD\uFFFD");  // a surrogate
  EXPECT_EQ(printable("caf\xe9"), "caf\uFFFD");
}

}  // namespace
}  // namespace pciemon::test
