#include "iio/encoding.h"

#include "support/rig.h"

namespace pciemon::test {
namespace {

iio::Uncore units_of(const sim::Processor& processor) { return iio::discover_uncore(sim::Board(processor).sysfs); }

// The values are those of Intel's perfmon event tables.
TEST(Encoding, MatchesIntelsTables) {
  const perf::Pmu old_layout = units_of(skylake()).iio.front();
  const perf::Pmu new_layout = units_of(with_registers(0xad)).iio.front();
  const PerFlow<std::uint64_t> low_bits{0x483, 0x183, 0x4c0, 0x1c0, 0x883, 0x283, 0x8c0, 0x2c0};
  for (const Flow flow : kFlows) {
    EXPECT_EQ(iio::encode_from_format(old_layout, flow, mask_of(0))[0], 0x701000000000 | low_bits.at(flow));
    EXPECT_EQ(iio::encode_from_format(new_layout, flow, mask_of(7))[0], 0x7080000000000 | low_bits.at(flow));
  }
  EXPECT_EQ(iio::encode_from_format(new_layout, kDmaRead, all_parts(8))[0], 0x70ff000000483U);
}

TEST(Encoding, LibpfmAgreesWithTheSysfsFormatOnEveryMask) {
  const iio::Uncore uncore = units_of(skylake());
  for (const Flow flow : kFlows) {
    for (PartMask mask = 1; mask <= all_parts(4); ++mask) {
      EXPECT_EQ(iio::encode_from_libpfm(*uncore.generation, flow, mask),
                iio::encode_from_format(uncore.iio[0], flow, mask))
          << kFlowNames.at(flow) << " with mask " << mask;
    }
  }
}

TEST(Encoding, UsesTheFormatWhereLibpfmHasNoTable) {
  const iio::Uncore uncore = units_of(with_registers(0x8f, 3));
  EXPECT_EQ(iio::encode_from_libpfm(*uncore.generation, kDmaWrite, 1), std::nullopt);
  EXPECT_EQ(iio::encode(*uncore.generation, uncore.iio[0], {Measure::kBytes, {kDmaWrite}, 1})[0], 0x7001000000183U);
}

}  // namespace
}  // namespace pciemon::test
