#include <fmt/format.h>

#include "run/causes.h"
#include "support/recorded.h"

// The machines are those of docs/commands.md's sources.
namespace pciemon::test {
namespace {

using run::CauseKind;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

struct Published {
  const char* name;
  int generation;
  int lanes;
  double gigabits;
  const char* iommu;
  double misses;  // for each 4 KiB, like the walk reads
  double walk_reads;
  bool is_slowed_by_misses = false;
};

class PublishedMachine {
 public:
  explicit PublishedMachine(const Published& run, int cards = 1) {
    for (int card = 0; card < cards; ++card) {
      const sim::Wire wire{stack(0, card + 1), 0};
      rig.add_stack(wire.stack, fmt::format("{}0", card + 2));
      const pci::Address device =
          rig.add_card(fmt::format("{}0:02.0", card + 2), {0x15b3, 0x101d, 0x020000, run.generation, run.lanes});
      if (*run.iommu != '\0') rig.board.set(device, "iommu_group/type", run.iommu);
      const double rate = run.gigabits * 1e9 / 8;
      rig.counters.set_traffic(wire, kDmaWrite, {rate});
      rig.counters.set_iommu_events(wire.stack, kIommuMisses, {run.misses * rate / 4096});
      rig.counters.set_iommu_events(wire.stack, kIommuWalkReads, {run.walk_reads * rate / 4096});
    }
    rig.settings.details_on_request = true;
  }

  run::Timeline record() { return read_text(record_rig(rig, 20)); }
  std::vector<run::Cause> causes() { return explain(record()).causes; }

  Rig rig{sim::Processor{.memory_channels = 6, .has_ring_ports = true}};
};

class PublishedIommuRun : public testing::TestWithParam<Published> {};

TEST_P(PublishedIommuRun, BlamesTheIommuOnlyWhereItCostThroughput) {
  const auto causes = PublishedMachine(GetParam()).causes();
  if (GetParam().is_slowed_by_misses) {
    EXPECT_THAT(causes, ElementsAre(Field(&run::Cause::kind, CauseKind::kIommu)));
  } else {
    EXPECT_THAT(causes, IsEmpty());
  }
}

// The collapse on Emerald Rapids has the figures of the fast run, so nothing can name it.
INSTANTIATE_TEST_SUITE_P(, PublishedIommuRun,
                         testing::Values(Published{"IceLakeOneCard", 4, 8, 96, "DMA", 1.09, 4.5},
                                         Published{"IceLakeCapped", 4, 8, 60, "DMA", 1.13, 5.4},
                                         Published{"IceLakeThirtyFlows", 4, 8, 48.5, "DMA", 1.19, 6.7},
                                         Published{"IceLakeFull", 4, 8, 110.5, "DMA", 1.09, 4.5},
                                         Published{"IommuOffWithLittleDma", 4, 8, 0.1, "", 2, 40},
                                         Published{"EmeraldRapidsFast", 5, 16, 344, "DMA", 1.3, 2.6},
                                         Published{"EmeraldRapidsCollapsed", 5, 16, 25, "DMA", 1.27, 2.5},
                                         Published{"SkylakeLargeReads", 3, 8, 53, "DMA", 1.4, 0},
                                         Published{"SkylakeSmallReads", 3, 8, 24, "DMA", 1.63, 0, true},
                                         Published{"Passthrough", 5, 16, 254, "identity", 0, 0}),
                         [](const auto& each) { return each.param.name; });

TEST(PublishedRun, AtThreeQuartersOfItsLinkHasItsHostLookedAtAndIsNotSaidToHaveHadRoom) {
  EXPECT_THAT(
      PublishedMachine({"", 3, 8, 5.98 * 8, "DMA", 1.6, 0}).causes(),
      ElementsAre(Field(&run::Cause::evidence, testing::AllOf(HasSubstr("IOMMU"), Not(HasSubstr("had room"))))));
}

TEST(PublishedRun, OfSeveralStacksIsOneFinding) {
  const auto causes = PublishedMachine({"", 3, 8, 24, "DMA", 1.63, 0}, 3).causes();
  ASSERT_EQ(causes.size(), 1);
  EXPECT_THAT(causes.front().other_places, ElementsAre("socket0/stack2", "socket0/stack3"));
}

// A socket's half of what Intel MLC moved, on six channels of DDR4-2666.
TEST(PublishedRun, OfSaturatedMemoryIsNamedAtTheModulesSpeed) {
  for (const double gigabytes : {181 / 2.0, 172 / 2.0, 148 / 2.0}) {
    PublishedMachine machine({"", 3, 8, 24, "", 0, 0});
    machine.rig.board.set_memory_speed(2666);
    machine.rig.counters.set_host_traffic(0, kDramRead, {0.7 * gigabytes * 1e9});
    machine.rig.counters.set_host_traffic(0, kDramWrite, {0.3 * gigabytes * 1e9});
    EXPECT_THAT(machine.causes(), ElementsAre(Field(&run::Cause::kind, CauseKind::kMemoryBandwidth))) << gigabytes;
  }
}

TEST(DramCeiling, IsExportedOnlyWhereTheModulesSpeedIsKnown) {
  for (const bool is_known : {true, false}) {
    Rig rig{sim::Processor{.memory_channels = 6}};
    rig.add_drives(1);
    if (is_known) rig.board.set_memory_speed(2000);
    rig.counters.set_host_traffic(0, kDramRead, {1e9});
    rig.run(2s);
    EXPECT_THAT(rig.scrape(), testing::HasSubstr("pciemon_dram_bytes_total"));
    EXPECT_EQ(rig.scrape().find("pciemon_dram_ceiling") != std::string::npos, is_known);
    EXPECT_EQ(std::ranges::find(rig.snapshot().host, kDramRead, &HostCount::figure)->ceiling.value_or(96e9), 96e9);
  }
}

TEST(InboundLatency, IsShownOnlyWhileTheRequestsMakeUpTheStacksBytes) {
  for (const double share_of_requests : {1.0, 0.5}) {
    PublishedMachine machine({"", 4, 8, 64, "", 0, 0}, 2);
    const double requests = share_of_requests * 8e9 / 64;
    machine.rig.counters.set_iommu_events(stack(0, 1), kInboundWrites, {requests});
    machine.rig.counters.set_iommu_events(stack(0, 1), kInboundCycles, {requests * 150});
    machine.rig.counters.set_iommu_events(stack(0, 1), kInboundClock, {0.2e9});  // it stops between bursts
    machine.rig.counters.set_iommu_events(stack(0, 2), kInboundClock, {0.5e9});
    const run::Timeline run = machine.record();
    const run::StackFigures figures = totals_of(run.paths, run.sum, {}).host.stacks.at(0);
    EXPECT_NEAR(figures.write_latency.value_or(0), share_of_requests == 1 ? 300e-9 : 0, 1e-9);
    EXPECT_FALSE(figures.read_latency);
  }
}

}  // namespace
}  // namespace pciemon::test
