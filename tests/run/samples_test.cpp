#include "run/samples.h"

#include <gtest/gtest.h>

namespace pciemon::test {
namespace {

TEST(Samples, OfALongRunStayFewAndEachSecondKeepsItsCommonestFunction) {
  constexpr std::uint32_t kTenths = 60'000;
  run::Samples samples;
  for (std::uint32_t tenth = 0; tenth < kTenths; ++tenth) {
    samples.add({tenth, tenth / 10, 1, 50});
    for (std::uint32_t rare = 0; rare < 9; ++rare) samples.add({tenth, kTenths + tenth % 10 * 9 + rare, 0, 1});
  }
  samples.finish();
  EXPECT_LT(samples.rows().size(), 320'000);
  std::uint64_t all = 0;
  std::uint32_t seconds_with_theirs = 0;
  for (const run::SampleCount& row : samples.rows()) {
    all += row.count;
    seconds_with_theirs += row.function == row.tenth / 10 && row.count == 500 ? 1 : 0;
  }
  EXPECT_EQ(all, kTenths * 59);
  EXPECT_EQ(seconds_with_theirs, kTenths / 10);
}

}  // namespace
}  // namespace pciemon::test
