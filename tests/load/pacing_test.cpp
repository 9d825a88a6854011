#include "load/cpu/fft.h"
#include "load/cpu/flops.h"
#include "load/cpu/gemm.h"
#include "load/cpu/stream.h"
#include "load/cpu/stride.h"
#include "support/rig.h"

namespace pciemon::test {
namespace {

// Time passes only while the run sleeps, or when a test says so. The load on this machine cannot change a result.
class HeldRate : public testing::Test {
 protected:
  HeldRate() {
    run.timer = {[this] { return TimePoint(elapsed); }, [this](Duration time) { elapsed += time; }};
  }

  // Passes of 1000 bytes, for each of which `time_of` gives the time from its number.
  load::Timing repeat_passes(const std::function<Duration(int)>& time_of) {
    return load::repeat(run, "row", run.duration, {1000, 0}, [&, number = 0]() mutable {
      const Duration time = time_of(number++);
      elapsed += time;
      return time;
    });
  }

  Duration elapsed{};
  DiskTree sysfs{"/sys"};
  DiskTree procfs{"/proc"};
  load::Run run{sysfs, procfs, load::choose_cpus(sysfs, 1), 1s};
};

TEST_F(HeldRate, PausesFillTheTimeThatPassesLeave) {
  run.rate = {10'000, 0};
  const load::Timing timing = repeat_passes([](int /*number*/) { return 1ms; });
  EXPECT_EQ(timing.passes, 10U);
  EXPECT_EQ(elapsed, 1s);
  EXPECT_DOUBLE_EQ(timing.mean, 10);
}

TEST_F(HeldRate, LaterPassesMakeUpForAStall) {
  run.rate = {10'000, 0};
  const load::Timing timing = repeat_passes([](int number) { return number == 2 ? 450ms : 1ms; });
  EXPECT_EQ(timing.passes, 10U);
  EXPECT_EQ(elapsed, 1s);
}

TEST_F(HeldRate, AMachineThatIsTooSlowReportsWhatItReached) {
  run.rate = {10'000, 0};
  EXPECT_DOUBLE_EQ(repeat_passes([](int /*number*/) { return 250ms; }).mean, 4);
}

TEST_F(HeldRate, WithoutOneThereIsNoPauseAndTheBestPassIsKept) {
  const load::Timing timing = repeat_passes([](int number) { return number == 0 ? 100ms : 300ms; });
  EXPECT_EQ(timing.passes, 4U);
  EXPECT_DOUBLE_EQ(timing.mean, 4);
  EXPECT_DOUBLE_EQ(timing.best, 10);
}

TEST_F(HeldRate, MemoryKernelsReachARateOfBytes) {
  run.size = 1e6;
  run.rate = {20e6, 0};
  EXPECT_NEAR(load::run_stream(run, {load::StreamPass::kTriad}).at(0).bytes_per_second, 20e6, 20);
  EXPECT_NEAR(load::run_stride(run).at(0).bytes_per_second, 20e6, 20);
}

TEST_F(HeldRate, FlopsReachesARateOfFlops) {
  run.rate = {0, 10e6};
  EXPECT_NEAR(load::run_flops(run, {.only_peak = true}).at(0).flops_per_second, 10e6, 10);
}

// A product of order 100 is a million multiplications and a million additions.
TEST_F(HeldRate, FiveProductsOfOrder100MakeTenMillionFlops) {
  run.size = 100;
  run.rate = {0, 10e6};
  const load::Row row = load::run_gemm(run).at(0);
  EXPECT_EQ(row.details.at("passes"), 5);
  EXPECT_NEAR(row.flops_per_second, 10e6, 10);
}

// HPC Challenge counts 51,200 FLOPs for 1024 points. Their 16 KiB are read twice and written twice.
TEST_F(HeldRate, TenTransformsOf1024PointsMake512000Flops) {
  run.size = 1024;
  run.rate = {0, 512'000};
  const load::Row row = load::run_fft(run).at(0);
  EXPECT_EQ(row.details.at("passes"), 10);
  EXPECT_NEAR(row.bytes_per_second, 655'360, 1);
}

}  // namespace
}  // namespace pciemon::test
