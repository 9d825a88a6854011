#include "record/capture.h"
#include "record/proof_file.h"
#include "record/trial_json.h"
#include "support/verify_bench.h"
#include "views/verify_report.h"

namespace pciemon::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using verify::Verdict;

// Two drives on one stack, and a GPU on another.
class Verify : public testing::Test, protected VerifyBench {
 protected:
  Verify() {
    add("20:02.0", kDrive);
    add("20:03.0", kDrive);
    add("40:02.0", kGpu);
    start();
  }

  void scale_pmus(std::uint32_t first_type, double scale) {
    rig.counters.misread = [=](const perf::Pmu& pmu, perf::Event&) {
      return pmu.type / 100 == first_type / 100 ? scale : 1;
    };
  }

  void scale_dma(double scale) {
    rig.counters.misread = [=](const perf::Pmu& pmu, perf::Event& event) {
      return counts_dma_bytes(pmu, event) ? scale : 1;
    };
  }

  std::set<std::string_view> refuted() {
    verify();
    return kinds(Verdict::kRefuted);
  }

  std::string scrape() {
    rig.survey();
    rig.run(3s);
    return rig.scrape();
  }
};

TEST_F(Verify, ASoundMachineProvesEveryClaim) {
  EXPECT_THAT(refuted(), IsEmpty());
  EXPECT_THAT(kinds(Verdict::kNotTestable), IsEmpty());
  EXPECT_EQ(kinds(Verdict::kProved).size(), verify::kClaimKindNames.size());
  EXPECT_THAT(scrape(), HasSubstr(R"(pciemon_port_confirmed{port="0000:20:03.0",by="load"} 1)"));
}

TEST_F(Verify, AWrongStackIsMendedForItsNeighboursToo) {
  cards[0].wire.stack = cards[1].wire.stack = stack(0, 5);
  const Card neighbour = cards[1];
  cards.erase(cards.begin() + 1);
  EXPECT_THAT(refuted(), ElementsAre("place"));
  EXPECT_FALSE(findings.has_unmended_claim());
  rig.survey();
  EXPECT_EQ(rig.port(cards[0].port).trust, Trust::kConfirmed);
  EXPECT_EQ(rig.port(neighbour.port).stack, stack(0, 5));
}

TEST_F(Verify, AWrongPartIsMended) {
  cards[1].wire.part = 6;
  EXPECT_THAT(refuted(), ElementsAre("place"));
  rig.counters.set_traffic(cards[1].wire, kDmaWrite, {1e9});
  scrape();
  EXPECT_NEAR(rig.figure(cards[1].port).bytes_per_second[kFromDevice].value(), 1e9, 1e7);
}

TEST_F(Verify, AWrongPlaceInTheConfigurationCannotBeMended) {
  rig.topology_settings.ports[address(cards[2].port)] = {.stack = stack(0, 4), .part = 0};
  EXPECT_THAT(refuted(), ElementsAre("place"));
  EXPECT_TRUE(findings.has_unmended_claim());
  EXPECT_THAT(views::verify_text(findings), HasSubstr("remove that from the configuration"));
}

TEST_F(Verify, AnotherScaleIsRefutedAndWithheldUntilItIsProved) {
  scale_dma(8);
  EXPECT_THAT(refuted(), ElementsAre("scale"));
  EXPECT_TRUE(findings.has_unmended_claim());
  EXPECT_EQ(findings.proofs.wrong_stacks.size(), machine->stacks.size());
  rig.counters.set_traffic(cards[2].wire, kDmaWrite, {1e8});
  scrape();
  EXPECT_FALSE(rig.figure(cards[2].port).bytes_per_second[kFromDevice]);
  rig.sampler.reset();
  scale_dma(1);
  EXPECT_THAT(refuted(), IsEmpty());
  EXPECT_THAT(findings.proofs.wrong_stacks, IsEmpty());
}

TEST_F(Verify, SwappedDirectionsAreRefuted) {
  rig.counters.misread = [](const perf::Pmu& pmu, perf::Event& event) {
    if (counts_dma_bytes(pmu, event)) swap_directions(event);
    return 1.0;
  };
  EXPECT_THAT(refuted(), ElementsAre("direction"));
  EXPECT_TRUE(findings.has_unmended_claim());
}

TEST_F(Verify, ADeadStackIsRefutedAndTheOthersStand) {
  rig.counters.misread = [this](const perf::Pmu& pmu, perf::Event& event) {
    return counts_dma_bytes(pmu, event) && pmu.number == cards[2].wire.stack.unit ? 0.0 : 1.0;
  };
  EXPECT_THAT(refuted(), ElementsAre("place"));
  EXPECT_THAT(findings.proofs.wrong_stacks, ElementsAre(cards[2].wire.stack));
}

TEST_F(Verify, AFreeRunningCounterOfAnotherScaleIsRefuted) {
  scale_pmus(sim::kFreeRunningTypes, 0.125);
  EXPECT_THAT(refuted(), ElementsAre("proxy"));
  EXPECT_FALSE(findings.has_unmended_claim());
}

TEST_F(Verify, RequestsThatAreNotCountedAreRefuted) {
  rig.counters.set_request_bytes(cards[2].wire, 0);
  EXPECT_THAT(refuted(), ElementsAre("proxy"));
}

TEST_F(Verify, MmioReadsThatRepeatDmaReadsAreWithheld) {
  mmio_reads_repeat_dma_reads = true;
  EXPECT_THAT(refuted(), ElementsAre("mmio_read"));
  EXPECT_THAT(scrape(),
              AllOf(HasSubstr("pciemon_mmio_write_bytes_total{"), Not(HasSubstr("pciemon_mmio_read_bytes_total{"))));
}

TEST_F(Verify, AWrongOwnCountIsRefuted) {
  cards[0].own_scale = 2;
  EXPECT_THAT(refuted(), ElementsAre("own_count"));
  EXPECT_THAT(findings.proofs.wrong_own_counts, ElementsAre(cards[0].address));
}

TEST_F(Verify, HalfOfTheMemoryTrafficIsRefutedAndWithheld) {
  scale_pmus(sim::kMemoryTypes, 0.5);
  EXPECT_THAT(refuted(), ElementsAre("dram_read", "dram_write"));
  EXPECT_THAT(scrape(), AllOf(HasSubstr("pciemon_upi_"), Not(HasSubstr("pciemon_dram_bytes_total{"))));
}

TEST_F(Verify, DeadUpiCountersAreRefuted) {
  scale_pmus(sim::kUpiTypes, 0);
  EXPECT_THAT(refuted(), ElementsAre("upi"));
}

TEST_F(Verify, SteadyTrafficOfOthersIsSubtracted) {
  for (Card& card : cards) card.steady_traffic = {3e9, 3e9};
  EXPECT_THAT(refuted(), IsEmpty());
  EXPECT_THAT(kinds(Verdict::kNotTestable), IsEmpty());
}

TEST_F(Verify, HeavyBurstsOfOthersConcludeNothing) {
  rig.counters.set_traffic({cards[0].wire.stack, 3}, kDmaWrite, sim::bursts(8e9, 0.21, 0.1));
  EXPECT_THAT(refuted(), IsEmpty());
  EXPECT_FALSE(findings.proofs.places.contains(address(cards[0].port)));
  EXPECT_THAT(views::verify_text(findings), HasSubstr("not testable: other traffic is too heavy to tell"));
}

TEST_F(Verify, ItsRawCountsGiveTheSameFindingsAgain) {
  cards[1].wire.part = 6;
  verify();
  const auto again = record::trials_from(nlohmann::json::parse(dump(record::trials_to_json(trials))));
  EXPECT_EQ(views::verify_text(judge(*machine, again)), views::verify_text(findings));
  EXPECT_EQ(record::proofs_from(nlohmann::json::parse(dump(record::proofs_to_json(findings.proofs))), *machine),
            findings.proofs);
}

TEST(VerifyTime, TwentyFourDrivesTakeUnderAMinute) {
  VerifyBench bench(with_registers(0xaf), 3);
  for (int drive = 0; drive < 24; ++drive)
    bench.add(fmt::format("{}0:0{}.0", 2 + drive / 8 * 2, 2 + drive % 8), kDrive);
  bench.start();
  const TimePoint start = bench.rig.clock.now();
  bench.verify();
  RecordProperty("seconds", fmt::format("{:.1f}", to_seconds(bench.rig.clock.now() - start)));
  EXPECT_LT(bench.rig.clock.now() - start, 1min);
  EXPECT_EQ(std::ranges::count_if(bench.findings.proofs.places,
                                  [](const auto& each) { return each.second.part.has_value(); }),
            24);
}

}  // namespace
}  // namespace pciemon::test
