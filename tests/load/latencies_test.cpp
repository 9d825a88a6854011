#include "load/io/latencies.h"

#include <gtest/gtest.h>

namespace pciemon::load {
namespace {

TEST(Latencies, PercentilesAreWithinAPercentAndNeedEnoughReads) {
  Latencies odd;
  Latencies all;
  for (int read = 1; read <= 500; ++read) (read % 2 == 1 ? odd : all).add(std::chrono::microseconds(read));
  all.add(odd);
  EXPECT_NEAR(all.percentile(0.5).value(), 250e-6, 2.5e-6);
  EXPECT_NEAR(all.percentile(0.99).value(), 495e-6, 5e-6);
  EXPECT_EQ(all.percentile(0.999), std::nullopt);
  EXPECT_EQ(Latencies().percentile(0.5), std::nullopt);
}

}  // namespace
}  // namespace pciemon::load
