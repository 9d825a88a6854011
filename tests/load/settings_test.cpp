#include "config/config.h"
#include "load/report.h"
#include "support/rig.h"

namespace pciemon::test {
namespace {

std::string child_command_for(const std::string& kernel) {
  const auto settings = config::parse_config("load: {kernels: {" + kernel + "}}", "f").load;
  return join(config::child_arguments(settings.kernels.at(0)), " ");
}

TEST(LoadSettings, BecomeTheFlagsOfAChild) {
  EXPECT_EQ(child_command_for("Stream: {size: 1MiB, rate: 2.5GB/s, threads: 2, duration: 1500ms}"),
            "pciemon load stream --json --background --duration=1.5s --threads=2 --size=1048576 --rate=2500000000B/s");
  EXPECT_EQ(child_command_for("flops: {rate: 1GFLOP/s}"),
            "pciemon load flops --json --background --duration=3s --rate=1000000000FLOP/s --peak");
  EXPECT_EQ(child_command_for("fft: {size: '', rate: ''}"), "pciemon load fft --json --background --duration=3s");
}

TEST(LoadSettings, AChildReadsBackEverySizeAndRate) {
  for (const double size : {1.0, 102.4, 0x1p60, 1e30}) EXPECT_EQ(load::kBytesForm.parse(load::format_size(size)), size);
  for (const load::Work rate : {load::Work{0.5, 0}, load::Work{1e18, 0}, load::Work{0, 1e30}})
    EXPECT_EQ(load::kHeldRateForm.parse(load::format_held_rate(rate)), rate);
}

TEST(LoadSettings, OnlyCpuKernelsCanBeScheduled) {
  EXPECT_THAT(error_of([] { child_command_for("disk: {}"); }),
              testing::HasSubstr("expected one of stream, flops, stride, gemm, fft, found 'disk'"));
  EXPECT_THAT(error_of([] { child_command_for("flops: {size: 1MB}"); }), testing::HasSubstr("unknown key 'size'"));
}

TEST(LoadReport, RowsAreReadBackFromItsJson) {
  const auto rows = load::rows_from_json(load::report_as_json({.rows = {{"triad", 12e9, 1e9, {{"threads", 2}}}}}));
  ASSERT_EQ(rows.size(), 1U);
  EXPECT_EQ(rows[0].name, "triad");
  EXPECT_EQ(rows[0].bytes_per_second, 12e9);
  EXPECT_EQ(rows[0].flops_per_second, 1e9);
  EXPECT_THAT(error_of([] { load::rows_from_json(R"({"results": [{"name": "triad"}]})"); }),
              testing::HasSubstr("cannot read the results of a load"));
}

}  // namespace
}  // namespace pciemon::test
