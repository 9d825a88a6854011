#include "devices/wrapping_count.h"

#include <gtest/gtest.h>

#include "estimate/own_account.h"

namespace pciemon::test {
namespace {

using namespace std::chrono_literals;

TEST(WrappingCount, LeavesAStallOutAndNeverGivesALowRate) {
  constexpr double kRate = 30e9;
  devices::WrappingCount count(31.5e9);
  DeviceTraffic totals;
  estimate::OwnAccount link;
  link.follow({totals.address}, {});
  TimePoint now;
  Duration stalled{};
  for (int reading = 1; reading <= 2000; ++reading) {
    const Duration gap = reading % 100 == 0 ? 137ms + reading * 1ms : count.time_between_readings();
    stalled += reading % 100 == 0 ? gap : 0ms;
    now += gap;
    const auto bytes =
        static_cast<std::uint32_t>(static_cast<std::uint64_t>(kRate * to_seconds(now.time_since_epoch())));
    count.add({{bytes, 0}, now, now}, totals);
    if (reading % 25 != 10) continue;
    link.add({totals}, now);
    EXPECT_NEAR(link.rates()[kToDevice].value_or(kRate), kRate, 1e3);
  }
  EXPECT_EQ(totals.left_out, stalled);
  const Duration counted = now.time_since_epoch() - count.time_between_readings() - stalled;
  EXPECT_NEAR(totals.bytes[kToDevice] / to_seconds(counted), kRate, 1e3);
  EXPECT_TRUE(link.rates()[kToDevice]);
}

TEST(WrappingCount, LeavesOutAStepAboveTheLineRate) {
  devices::WrappingCount count(32e9);
  DeviceTraffic totals;
  const TimePoint start;
  count.add({{1'000'000'000, 0}, start, start}, totals);
  count.add({{5'000, 0}, start + 40ms, start + 40ms}, totals);  // somebody has cleared it
  count.add({{9'000, 0}, start + 80ms, start + 80ms}, totals);
  EXPECT_EQ(totals.bytes[kToDevice], 4'000);
  EXPECT_EQ(totals.left_out, 40ms);
}

}  // namespace
}  // namespace pciemon::test
