#include "runtime/cpu_budget.h"

#include "support/rig.h"

namespace pciemon::test {
namespace {

constexpr TimePoint kStart(1h);

TEST(CpuBudget, HoldsWorkThatNeverPausesToItsShare) {
  CpuBudget budget(0.05);
  Duration used{};
  for (TimePoint now = kStart; now < kStart + 100s; used += 40ms)
    now = std::max(now + 40ms, budget.charge(40ms, now + 40ms));
  EXPECT_NEAR(to_seconds(used), 5, 0.1);
}

TEST(CpuBudget, SavesForASecondAndNoLonger) {
  CpuBudget budget(0.05);
  EXPECT_TRUE(budget.can_afford(50ms, kStart));
  EXPECT_FALSE(budget.can_afford(51ms, kStart));
  EXPECT_EQ(budget.charge(150ms, kStart), kStart + 2s);
  EXPECT_FALSE(budget.can_afford(1ms, kStart + 2s));
  EXPECT_TRUE(budget.can_afford(5ms, kStart + 2100ms));
}

}  // namespace
}  // namespace pciemon::test
