#include "iio/schedule/cycle.h"

#include "iio/encoding.h"
#include "iio/unit_plan.h"
#include "perf/libpfm.h"
#include "support/drives.h"

namespace pciemon::test {
namespace {

using testing::HasSubstr;

TEST(CountingPlan, EverySliceFitsTheCountersOfItsGeneration) {
  for (const NamedProcessor& generation : generations()) {
    for (const int drives : {1, 4}) {
      Drives rig(generation.processor, drives);
      const iio::Generation& limits = *iio::uncore_of(rig.survey()).generation;
      const CountingPlan plan = dynamic_cast<const iio::IioSource&>(*rig.source).plan();
      const UnitPlan& unit = *std::ranges::find(plan, stack(1, 2), &UnitPlan::stack);
      schedule::Demand demand;
      for (int part = 0; part < drives; ++part) demand.push_back({drives == 1 ? unit.all_parts : mask_of(part)});
      for (unsigned number = 0; number < 24; ++number) {
        schedule::Cycle cycle = schedule::plan_cycle(unit, demand, number);
        EXPECT_EQ(cycle.round.size(), 1U) << "nothing takes turns";
        cycle.checks.push_back(cycle.round.front());
        for (const schedule::GroupSet& slice : cycle.checks) {
          std::vector<unsigned> codes;
          for (const std::size_t group : slice) {
            for (const PlannedEvent& event : unit.groups.at(group).events) codes.push_back(iio::code_of(limits, event));
          }
          EXPECT_TRUE(iio::fit_together(limits, codes)) << generation.name;
        }
      }
    }
  }
}

TEST(CountingPlan, KnowsThatXeon6CountsRequestsOnlyOnTheDmaCounters) {
  const std::array<unsigned, 3> codes{0x83, 0x83, 0x84};
  EXPECT_TRUE(iio::fit_together(iio::generation_of(CpuModel{true, 6, 0x8f}), codes));
  EXPECT_FALSE(iio::fit_together(iio::generation_of(CpuModel{true, 6, 0xad}), codes));
}

TEST(CountingPlan, SaysWhatIsAlwaysOn) {
  Drives rig(ice_lake(), 1);
  rig.survey();
  EXPECT_THAT(iio::plan_text(dynamic_cast<const iio::IioSource&>(*rig.source).plan()),
              HasSubstr("  always on    dma_read of all parts, dma_write of all parts, mmio_write of all parts\n"
                        "  multiplexed  mmio_read of all parts\n"
                        "  multiplexed  read_by_peer+written_by_peer of all parts\n"
                        "  multiplexed  peer_read+peer_write requests of all parts\n"));
}

// The values are those of Intel's perfmon event tables.
TEST(ProxyEncoding, MatchesIntelsTables) {
  const auto config_on = [](const sim::Processor& processor) {
    const iio::Uncore uncore = iio::discover_uncore(sim::Board(processor).sysfs);
    return iio::encode(*uncore.generation, uncore.iio.front(), {Measure::kRequests, {kDmaRead}, 1})[0];
  };
  EXPECT_EQ(config_on(ice_lake()), 0x7001000000484U);
  EXPECT_EQ(config_on(with_registers(0x8f, 3)), 0x7001000000484U);
  EXPECT_EQ(config_on(with_registers(0xad)), 0x70010000004c2U);
}

TEST(LibpfmName, WithoutAUnitNumberStandsForEveryUnit) {
  EXPECT_EQ(perf::encode_from_tables("skx_unc_imc::UNC_M_CAS_COUNT:RD").value()[0], 0x304U);
  EXPECT_FALSE(perf::names_one_unit("skx_unc_imc::UNC_M_CAS_COUNT:RD"));
  EXPECT_TRUE(perf::names_one_unit("skx_unc_imc3::UNC_M_CAS_COUNT:RD"));
  EXPECT_EQ(perf::family_of("uncore_imc_3"), "uncore_imc");
  EXPECT_EQ(perf::family_of("uncore_m2m"), "uncore_m2m");
}

}  // namespace
}  // namespace pciemon::test
