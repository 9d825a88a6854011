#include "mapping/traffic_window.h"
#include "record/capture.h"
#include "record/proof_file.h"
#include "record/trial_json.h"
#include "support/verify_bench.h"
#include "views/verify_report.h"

#include <filesystem>
#include <fstream>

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
  EXPECT_THAT(views::verify_text(*machine, findings, false), HasSubstr("remove that from the configuration"));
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

TEST_F(Verify, AGpusOwnCountIsProvedWithItsHeadersAndWithheldIfItIsOffOrSwapped) {
  Card& gpu = cards[2];
  gpu.gpu_counts_itself = true;
  for (const auto& [scale, is_swapped] : {std::pair{2.2, false}, {0.55, false}, {1.1, true}}) {
    std::tie(gpu.own_scale, gpu.own_count_is_swapped) = std::pair(1.2, false);
    EXPECT_THAT(refuted(), IsEmpty());
    EXPECT_NEAR(findings.proofs.proved_gpu_counts.at(gpu.address), 1.2, 0.01);
    std::tie(gpu.own_scale, gpu.own_count_is_swapped) = std::pair(scale, is_swapped);
    EXPECT_THAT(refuted(), ElementsAre("own_count"));
    EXPECT_THAT(findings.proofs.wrong_own_counts, ElementsAre(gpu.address));
    EXPECT_THAT(findings.proofs.proved_gpu_counts, IsEmpty());
  }
}

TEST_F(Verify, AProofDoesNotEraseWhatTheSameRunHasRefuted) {
  cards[0].own_scale = 2;
  verify();
  std::vector<verify::Trial> both{trials.front()};
  cards[0].own_scale = 1;
  verify();
  both.push_back(trials.front());
  EXPECT_THAT(judge(*machine, both).proofs.wrong_own_counts, ElementsAre(cards[0].address));
}

TEST_F(Verify, ALoadThatCrossesNoLinkOrAnotherCardsConcludesNothing) {
  cards[0].has_no_other_way = false;
  cards[0].share_that_crosses = 0;
  for (const std::optional<std::size_t> other_path : {std::optional<std::size_t>(), std::optional<std::size_t>(2)}) {
    cards[0].other_path = other_path;
    EXPECT_THAT(refuted(), IsEmpty());
    EXPECT_FALSE(findings.proofs.places.contains(address(cards[0].port)));
    EXPECT_THAT(views::verify_text(*machine, findings, false), HasSubstr("may not have crossed this link"));
  }
}

TEST_F(Verify, OneSilentLoadWithholdsNoOtherStack) {
  cards.erase(cards.begin(), cards.begin() + 2);
  cards[0].share_that_crosses = 0;
  verify();
  EXPECT_THAT(findings.proofs.wrong_stacks, ElementsAre(cards[0].wire.stack));
}

TEST_F(Verify, AProofOfOneStackReleasesNoOtherThatWasRefuted) {
  verify();
  const StackId refuted_earlier = cards[0].wire.stack;
  findings.proofs.wrong_stacks = {refuted_earlier};
  cards.erase(cards.begin(), cards.begin() + 2);
  verify();
  EXPECT_THAT(findings.proofs.wrong_stacks, ElementsAre(refuted_earlier));
}

TEST_F(Verify, OneSilentLoadSparesAStackThatHasCountedAnotherBefore) {
  verify();
  cards.erase(cards.begin() + 1, cards.end());
  cards[0].share_that_crosses = 0;
  cards[0].own_scale = 1;
  verify();
  EXPECT_THAT(findings.proofs.wrong_stacks, IsEmpty());
}

TEST_F(Verify, AWithheldOwnCountStaysSoUnlessEachOfItsLoadsProvesIt) {
  cards[2].gpu_counts_itself = true;
  findings.proofs.wrong_own_counts = {cards[2].address};
  verify();
  EXPECT_THAT(findings.proofs.wrong_own_counts, IsEmpty());
  std::ranges::find(trials, verify::LoadKind::kDownload, &verify::Trial::kind)->passes.clear();
  EXPECT_THAT(judge(*machine, trials).proofs.wrong_own_counts, ElementsAre(cards[2].address));
}

TEST_F(Verify, WhereALoadCannotRunItGoesByTheTrafficAndTriesAgainOnlyIfThatMayPass) {
  finds_traffic = true;
  cards[0].failure = Problem::Kind::kUnavailable;
  cards[0].steady_traffic[kFromDevice] = 1e9;
  cards[2].failure = Problem::Kind::kNotReady;
  verify();
  EXPECT_EQ(findings.proofs.places.at(address(cards[0].port)).stack, cards[0].wire.stack);
  EXPECT_THAT(findings.proofs.to_try_again, ElementsAre(cards[2].address));
  EXPECT_EQ(std::ranges::count(trials, verify::LoadKind::kFoundTraffic, &verify::Trial::kind), 2);
  cards[2].failure.reset();
  verify();
  EXPECT_THAT(findings.proofs.to_try_again, IsEmpty());
}

TEST_F(Verify, ABrokenUnitCostsOnlyItself) {
  rig.counters.broken_unit = "uncore_iio_5";
  EXPECT_THAT(refuted(), IsEmpty());
  EXPECT_EQ(findings.proofs.places.size(), 3);
}

TEST_F(Verify, AGpusCountIsEvidenceForTheMappingOnlyOnceItIsProvedAndNeverHidesItsNeighbours) {
  rig.counters.set_traffic(cards[2].wire, kDmaRead, {10e9});
  DeviceTraffic gpu{.address = cards[2].address};
  const auto window = [&] {
    rig.surveyor().note_counted_gpus({gpu.address});
    rig.survey();
    rig.sampler->take_device_traffic_from([&] {
      gpu.read_at = rig.clock.now();
      const double seconds = to_seconds(gpu.read_at.time_since_epoch());
      gpu.by_source[kNvmlCounter] = gpu.bytes = {12e9 * seconds, 0.6e9 * seconds};
      return std::vector{gpu};
    });
    rig.run(2s);
    const auto before = rig.sampler->snapshot();
    rig.run(2s);
    return mapping::window_between(*before, rig.snapshot()).own_by_root_port.at(address(cards[2].port));
  };
  EXPECT_THAT(window(), ElementsAre(0, 0));
  findings.proofs.proved_gpu_counts[gpu.address] = 1.2;
  EXPECT_THAT(window(), ElementsAre(testing::DoubleNear(10e9, 1e7), 0));
}

TEST_F(Verify, SaysFirstWhichPortsCanBeTrusted) {
  cards[1].wire.part = 6;
  cards[0].own_scale = 2;
  verify();
  EXPECT_THAT(views::verify_text(*machine, findings, false),
              AllOf(testing::StartsWith("Ports whose figures can be trusted (2)"), HasSubstr("on the wrong counter"),
                    HasSubstr("'s own count."), Not(HasSubstr("proved:"))));
}

class StoredProofs : public Verify {
 protected:
  void TearDown() override { std::filesystem::remove_all(folder); }

  void store(int format) {
    std::filesystem::create_directories(folder);
    auto json = nlohmann::json::parse(file.text_of(rig.survey(), findings.proofs));
    json["format_version"] = format;
    if (format == 1) json.erase("to_try_again");
    if (format == 1) json.erase("proved_gpu_counts");
    std::ofstream(file.path()) << json;
  }

  std::string folder = testing::TempDir() + "proofs-" + std::to_string(::getpid());
  record::ProofFile file{folder, rig.board.sysfs, rig.board.procfs};
};

TEST_F(StoredProofs, DoNotOutliveASwappedCard) {
  verify();
  store(2);
  EXPECT_EQ(file.read_if_changed(rig.survey()), findings.proofs);
  EXPECT_EQ(file.read_if_changed(rig.survey()), std::nullopt);
  rig.board.unplug(cards[0].address);
  rig.board.plug(address(cards[0].port), cards[0].address, kNic);
  EXPECT_EQ(file.read_if_changed(rig.survey()), Proofs{});
}

TEST_F(StoredProofs, OfFormat1AreUsedExceptAboutOmniPathAndDrivesWithTwoPaths) {
  verify();
  store(1);
  EXPECT_EQ(file.read_if_changed(rig.survey()), findings.proofs);

  rig.add_card("60:02.0", {0x8086, 0x24f0, 0x020800, 3, 16});
  rig.board.add_class_device(cards[0].address, "block", "nvme0c0n1", [](Direction) { return 0.0; });
  rig.board.sysfs.write("block/nvme0c7n1/stat", "");
  findings.proofs.wrong_stacks = {stack(0, 2), stack(0, 3), stack(0, 4)};
  findings.proofs.wrong_own_counts = {cards[0].address, cards[1].address};
  store(1);
  const Proofs proofs = file.read_if_changed(rig.survey()).value();
  EXPECT_THAT(proofs.places, ElementsAre(testing::Key(address(cards[1].port)), testing::Key(address(cards[2].port))));
  EXPECT_THAT(proofs.wrong_own_counts, ElementsAre(cards[1].address));
  EXPECT_THAT(proofs.wrong_stacks, ElementsAre(cards[2].wire.stack));
  EXPECT_TRUE(proofs.to_try_again.contains(cards[0].address));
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
  EXPECT_THAT(views::verify_text(*machine, findings, false),
              HasSubstr("not testable: other traffic is too heavy to tell"));
}

TEST_F(Verify, ItsRawCountsGiveTheSameFindingsAgain) {
  cards[1].wire.part = 6;
  verify();
  const auto again = record::trials_from(nlohmann::json::parse(dump(record::trials_to_json(trials))));
  EXPECT_EQ(views::verify_text(*machine, judge(*machine, again), false), views::verify_text(*machine, findings, false));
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
