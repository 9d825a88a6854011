#include "perf/pmu.h"

#include "support/rig.h"

namespace pciemon::test {
namespace {

using testing::HasSubstr;

TEST(Pmu, FindsUnitsAcrossGapsAndWithoutANumber) {
  MemoryTree sysfs;
  for (const char* name : {"uncore_iio_10", "uncore_iio_2", "uncore_iio_free_running_0", "uncore_pcu"}) {
    sysfs.write(perf::kPmuFolder + "/" + name + "/type", "7");
  }
  EXPECT_THAT(perf::find_pmus(sysfs, "uncore_iio"),
              testing::ElementsAre(testing::Field(&perf::Pmu::number, 2), testing::Field(&perf::Pmu::number, 10)));
  EXPECT_EQ(perf::find_pmus(sysfs, "uncore_pcu").size(), 1U);
}

TEST(Pmu, SpreadsAValueOverASplitField) {
  perf::Pmu pmu;
  pmu.format = {{"umask", perf::parse_format_field("config:8-15,32-55").value()},
                {"filter", perf::parse_format_field("config1:32-63").value()}};
  EXPECT_EQ(perf::encode(pmu, {{"umask", 0xc8f3fe04}, {"filter", 0x43c33}}),
            (perf::Event{0xc8f3fe00000400, 0x43c3300000000, 0}));
}

TEST(Pmu, RefusesBitsThatTheKernelWouldDropSilently) {
  perf::Pmu pmu{"uncore_type_1_0", 0, 1, {}, {{"event", {0, 0xff}}}};
  EXPECT_THAT(error_of([&] { perf::encode(pmu, {{"ch_mask", 1}}); }), HasSubstr("no field 'ch_mask', only: event"));
  EXPECT_THAT(error_of([&] { perf::encode(pmu, {{"event", 0x100}}); }), HasSubstr("0x100 is too wide for 'event'"));
  for (const char* bad : {"", "config", "config:", "config9:1", "config:64", "config:7-0"}) {
    EXPECT_FALSE(perf::parse_format_field(bad)) << bad;
  }
}

}  // namespace
}  // namespace pciemon::test
