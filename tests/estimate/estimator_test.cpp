#include "estimate/flow_estimator.h"
#include "support/rig.h"

namespace pciemon::test {
namespace {

using ProxyState = estimate::Calibration::State;

TEST(Interpolator, FillsAGapAtTheMeanOfItsTwoSides) {
  estimate::Interpolator total;
  total.observe({100, 1s});
  total.skip(2s);
  total.observe({300, 1s});
  EXPECT_EQ(total.total().amount, 800);
  EXPECT_EQ(total.observed().time, 2s);
}

TEST(Interpolator, DoesNotStretchAShortSampleOverAMinute) {
  estimate::Interpolator total;
  total.observe({60e6, 10ms});
  total.skip(60s);
  total.observe({60e6, 10ms});
  EXPECT_EQ(total.total().amount, 120e6);
  EXPECT_EQ(total.left_out(), 60s);
}

class Estimator : public testing::Test {
 protected:
  Estimator() { flow.start(now); }

  // One second, in which the byte counter and the proxy saw this many gigabytes, if they ran.
  void second(std::optional<double> bytes, std::optional<double> proxy) {
    const auto counted = [](std::optional<double> gigabytes) {
      return gigabytes ? std::optional(Progress{*gigabytes * 1e9, 1s}) : std::nullopt;
    };
    flow.add({now += 1s, 1s, true, counted(bytes), counted(proxy)}, 100e9);
  }

  TimePoint now{1h};
  estimate::FlowEstimator flow;
};

TEST_F(Estimator, UsesTheDocumentedScaleUntilItHasMeasuredOne) {
  second({}, 1);
  EXPECT_EQ(flow.proxy_state(), ProxyState::kDocumented);
  EXPECT_EQ(flow.bytes(), 1e9);
  for (int i = 0; i < 3; ++i) second(0.95, 1);
  second({}, 10);
  EXPECT_EQ(flow.proxy_state(), ProxyState::kCalibrated);
  EXPECT_NEAR(flow.bytes(), (1 + 3 * 0.95 + 9.5) * 1e9, 1);
}

TEST_F(Estimator, TakesBackWhatALyingProxyAddedWithoutSteppingBack) {
  second(1, 1);
  second({}, 4);
  EXPECT_EQ(flow.bytes(), 5e9);
  second(1, 4);
  EXPECT_EQ(flow.proxy_state(), ProxyState::kDistrusted);
  EXPECT_EQ(flow.bytes(), 5e9);
  EXPECT_EQ(flow.estimate(now).amount, 3e9);
  for (int i = 0; i < 3; ++i) second(1, 4);
  EXPECT_EQ(flow.bytes(), 6e9);
  EXPECT_EQ(flow.proxy_state(), ProxyState::kCalibrated) << "at its new scale";
}

TEST_F(Estimator, MakesUpForADeadProxy) {
  second(1, 1);
  second({}, 0);
  second(1, 0);
  EXPECT_EQ(flow.bytes(), 3e9);
  for (int i = 0; i < 60; ++i) second(1, 0);
  EXPECT_EQ(flow.proxy_state(), ProxyState::kDistrusted);
}

}  // namespace
}  // namespace pciemon::test
