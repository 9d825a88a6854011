#include "run/causes.h"

#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "record/older_recordings.h"
#include "support/recorded.h"

namespace pciemon::test {
namespace {

using run::CauseKind;
using testing::HasSubstr;
using testing::IsEmpty;

// Four drives that share a stack, four more behind a switch with a x8 uplink, and a network card. A seed chooses the
// generation, who works, how hard, and how much harmless noise there is on the host's side.
class Storage {
 public:
  explicit Storage(unsigned seed) : random_(seed), rig_(processor_for(seed)) {
    rig_.seed = seed;
    rig_.settings.details_on_request = true;
    rig_.add_drives(4);
    rig_.board.set_memory_speed(3200);
    for (const char* drive : {"b1:00.0", "b2:00.0", "b3:00.0", "b4:00.0"})
      rig_.board.set(address(drive), "iommu_group/type", "DMA-FQ");
    rig_.add_stack(kSwitchWire.stack, "20", 2);
    const pci::Address upstream = rig_.add_card("20:02.0", sim::bridge(4, 8));
    rig_.counters.connect(address("20:02.0"), kSwitchWire);
    for (std::uint8_t bay = 0; bay < 4; ++bay) {
      rig_.board.plug(upstream, {{0, 0x22}, bay, 0}, sim::bridge(4, 4));
      rig_.board.plug({{0, 0x22}, bay, 0}, {{0, static_cast<std::uint8_t>(0x23 + bay)}, 0, 0},
                      {0x1344, 0x51c0, 0x010802, 4, 4});
    }
    flow_ = between(0, 1) < 0.5 ? kDmaWrite : kDmaRead;
    victim_ = static_cast<int>(seed / 3 % 4);
    for (sim::Traffic& drive : drives_)
      drive = {.bytes_per_second = between(0.3, 0.55) * kDriveLineRate, .swell = between(0, 0.15), .swell_period = 2};
    behind_switch_.bytes_per_second = between(0, 1) < 0.5 ? 0 : between(2e9, 9e9);
    walk_reads_per_page_ = between(0.05, 2.6);
    remote_share_ = between(0, 1);
    upi_share_ = between(0, 0.5);
    dram_share_ = between(0.1, 0.5);
  }

  // Returns the bottleneck's place.
  std::string plant(CauseKind cause) {
    const pci::Address drive{{0, static_cast<std::uint8_t>(0xb1 + victim_)}, 0, 0};
    sim::Traffic& traffic = drives_.at(static_cast<std::size_t>(victim_));
    switch (cause) {
      case CauseKind::kDegradedLink:
        between(0, 1) < 0.5 ? rig_.board.train(drive, 4, 2) : rig_.board.train(drive, 3, 4);
        traffic = {.bytes_per_second = between(0.78, 0.91) * kDriveLineRate / 2};
        return to_string(drive);
      case CauseKind::kSwitchUplink:
        behind_switch_.bytes_per_second = between(0.78, 0.91) * 2 * kDriveLineRate;
        return "0000:21:00.0";
      case CauseKind::kIommu:
        walk_reads_per_page_ = between(3.6, 6);
        return "socket1/stack2";
      case CauseKind::kWrongSocket:
        remote_share_ = between(0.4, 1);
        upi_share_ = between(0.85, 0.95);
        return "socket1";
      case CauseKind::kMemoryBandwidth:
        dram_share_ = between(0.58, 0.9);
        return "socket1";
      case CauseKind::kIdle:
        drives_.fill({});
        behind_switch_ = {};
        traffic = sim::bursts(4e9, between(1.2, 2), between(0.2, 0.35));
        return Rig::drive_port(victim_);
      default:
        return {};
    }
  }

  run::Explanation record_and_explain() {
    double dma = 0;
    for (int part = 0; part < 4; ++part) {
      const sim::Traffic& drive = drives_.at(static_cast<std::size_t>(part));
      rig_.counters.set_traffic(Rig::drive_wire(part), flow_, drive);
      dma += drive.moved(60) / 60;
    }
    rig_.counters.set_traffic(kSwitchWire, flow_, behind_switch_);
    const StackId stack = Rig::drive_wire(0).stack;
    rig_.counters.set_iommu_events(stack, kIommuMisses, {.bytes_per_second = walk_reads_per_page_ / 2 * dma / 4096});
    rig_.counters.set_iommu_events(stack, kIommuWalkReads, {.bytes_per_second = walk_reads_per_page_ * dma / 4096});
    rig_.counters.set_host_traffic(1, kIoToRemoteMemory, {.bytes_per_second = remote_share_ * dma / 64});
    rig_.counters.set_host_traffic(1, kIoToLocalMemory, {.bytes_per_second = (1 - remote_share_) * dma / 64});
    const unsigned model = rig_.board.processor().model;
    const double upi_transfers = model == 0x6a ? 11.2e9 : model == 0xcf ? 20e9 : 24e9;
    rig_.counters.set_upi_traffic(1, {.bytes_per_second = upi_share_ * sim::kUpiLinks * upi_transfers * 16 / 9});
    const double ceiling = 8 * 8 * 3200e6;
    rig_.counters.set_host_traffic(1, kDramRead, {.bytes_per_second = 0.6 * dram_share_ * ceiling});
    rig_.counters.set_host_traffic(1, kDramWrite, {.bytes_per_second = 0.4 * dram_share_ * ceiling});
    rig_.run(from_seconds(between(0, 2)));
    const run::Timeline run = read_text(record_rig(rig_, 50));
    return explain(run);
  }

 private:
  static constexpr sim::Wire kSwitchWire{stack(0, 1), 0};

  static sim::Processor processor_for(unsigned seed) {
    sim::Processor processor = seed % 3 == 0 ? ice_lake() : with_registers(seed % 3 == 1 ? 0xcf : 0xad);
    processor.memory_channels = 8;
    processor.cache_slices = 32;
    return processor;
  }

  double between(double least, double most) { return std::uniform_real_distribution(least, most)(random_); }

  std::mt19937 random_;
  Rig rig_;
  Flow flow_ = kDmaWrite;
  int victim_ = 0;
  std::array<sim::Traffic, 4> drives_;
  sim::Traffic behind_switch_;
  double walk_reads_per_page_ = 0;
  double remote_share_ = 0;
  double upi_share_ = 0;
  double dram_share_ = 0;
};

constexpr unsigned kSeedsForEachCause = 30;

class PlantedCauseSweep : public testing::TestWithParam<CauseKind> {};

TEST_P(PlantedCauseSweep, IsNamedFirstAndAlone) {
  for (unsigned seed = 0; seed < kSeedsForEachCause; ++seed) {
    Storage storage(seed);
    const std::string place = storage.plant(GetParam());
    const auto causes = storage.record_and_explain().causes;
    ASSERT_FALSE(causes.empty()) << "seed " << seed;
    EXPECT_EQ(causes.front().kind, GetParam()) << "seed " << seed << ": " << causes.front().evidence;
    EXPECT_EQ(causes.front().place, place) << "seed " << seed;
    EXPECT_EQ(causes.size(), 1) << "seed " << seed << ": " << causes.back().evidence;
  }
}

INSTANTIATE_TEST_SUITE_P(, PlantedCauseSweep,
                         testing::Values(CauseKind::kDegradedLink, CauseKind::kSwitchUplink, CauseKind::kIommu,
                                         CauseKind::kWrongSocket, CauseKind::kMemoryBandwidth, CauseKind::kIdle),
                         [](const auto& each) { return std::string(to_string(each.param)); });

TEST(HealthyRunSweep, HasNoCause) {
  for (unsigned seed = 0; seed < 2 * kSeedsForEachCause; ++seed) {
    const auto causes = Storage(seed).record_and_explain().causes;
    EXPECT_TRUE(causes.empty()) << "seed " << seed << ": " << causes.front().evidence;
  }
}

class OneDriveOfFour : public testing::Test {
 protected:
  OneDriveOfFour() { rig.add_drives(4); }

  run::Explanation explain_at(double bytes_per_second) {
    rig.counters.set_traffic(Rig::drive_wire(0), kDmaWrite, {.bytes_per_second = bytes_per_second});
    const run::Timeline run = read_text(record_rig(rig, 30));
    return explain(run);
  }

  Rig rig{ice_lake()};
};

TEST_F(OneDriveOfFour, ThatFillsAHealthyLinkIsNoCauseAndNeitherAreItsIdleNeighbours) {
  const run::Explanation found = explain_at(7e9);
  EXPECT_THAT(found.causes, IsEmpty());
  EXPECT_THAT(found.remarks,
              testing::ElementsAre(testing::ContainsRegex("healthy and full.*7000 MB/s.*ceiling is 7202")));
}

TEST_F(OneDriveOfFour, WithRoomOnANarrowedLinkIsOnlyRemarkedOn) {
  rig.board.train(address("b1:00.0"), 4, 2);
  const run::Explanation found = explain_at(1e9);
  EXPECT_THAT(found.causes, IsEmpty());
  EXPECT_THAT(found.remarks,
              testing::ElementsAre(HasSubstr("should run at Gen4 x4"), HasSubstr("Not measured: I/O to")));
}

TEST_F(OneDriveOfFour, ThatDoesNothingEitherLeavesTheProgramAsTheLimit) {
  const auto causes = explain_at(0).causes;
  ASSERT_EQ(causes.size(), 1);
  EXPECT_THAT(causes.front().evidence, HasSubstr("Every port was idle"));
}

// Ten seconds of a host without IIO counters, by the devices' own counts.
class OwnCounts : public testing::Test {
 protected:
  static constexpr std::size_t kSteps = 100;
  using Rates = std::function<std::optional<double>(std::size_t step)>;

  analysis::Path& add(const std::string& port, const std::string& address, const std::string& device_class,
                      std::optional<double> rate) {
    analysis::Path& path = paths[port];
    path.names.port = path.names.name = port;
    path.names.devices.push_back(address);
    path.source = rate ? FigureSource::kOwnCounts : FigureSource::kNone;
    path.devices.push_back({address, address, device_class, "", "", device_class, rate.has_value()});
    rates[address] = [rate](std::size_t /*step*/) { return rate; };
    return path;
  }

  run::Timeline timeline() {
    run::Timeline timeline;
    for (const auto& entry : paths) timeline.describe(entry.second);
    for (std::size_t number = 0; number < kSteps; ++number) {
      if (later_paths.contains(number)) timeline.describe(later_paths.at(number));
      run::Step step{100ms};
      for (const auto& [address, rate] : rates) {
        if (!rate(number)) continue;
        step.amounts[{run::SeriesKind::kDevice, address, kToDevice}] = {0, 100ms};
        step.amounts[{run::SeriesKind::kDevice, address, kFromDevice}] = {*rate(number) / 10, 100ms};
      }
      record::add_figures(timeline.paths, step);
      timeline.add(step);
    }
    timeline.finish();
    return timeline;
  }
  run::Explanation explanation() { return explain(timeline()); }

  run::Paths paths;
  std::map<std::size_t, analysis::Path> later_paths;  // by step
  std::map<std::string, Rates> rates;
};

TEST_F(OwnCounts, IdleSiblingsAndABurstyNeighbourAreRemarksButASlowSiblingIsACause) {
  for (const std::string bus : {"01", "02", "03", "04"})
    add("nvme" + bus, bus + ":00.0", "storage", bus < "03" ? 4e9 : 0);
  add("eth0", "05:00.0", "network", 0);
  rates["05:00.0"] = [](std::size_t step) { return step % 20 < 4 ? 900e6 : 0; };
  EXPECT_THAT(explanation().causes, IsEmpty());
  EXPECT_THAT(explanation().remarks, testing::Contains(HasSubstr("Idle, while 2 others")));

  rates["03:00.0"] = [](std::size_t /*step*/) { return 400e6; };
  const auto causes = explanation().causes;
  ASSERT_EQ(causes.size(), 1);
  EXPECT_EQ(causes.front().kind, CauseKind::kSlowCard);
  EXPECT_EQ(causes.front().place, "03:00.0");
}

TEST_F(OwnCounts, NeitherABursterWithATenthOfTheBytesNorALogDriveIsACause) {
  for (const std::string bus : {"01", "02", "03", "04"}) add("card" + bus, bus + ":00.0", "network", 1e9);
  add("other", "05:00.0", "accelerator", 0);
  rates["05:00.0"] = [](std::size_t step) { return step % 9 < 2 ? 2e9 : 0; };
  add("data", "06:00.0", "storage", 1e9);
  add("log", "07:00.0", "storage", 80e6);
  EXPECT_THAT(explanation().causes, IsEmpty());
}

TEST_F(OwnCounts, DoNotClearPcieWhileAGpuIsUnmeasured) {
  add("disk", "01:00.0", "storage", 0);
  add("card0", "02:00.0", "gpu", std::nullopt);
  EXPECT_THAT(explanation().causes, IsEmpty());
  EXPECT_THAT(explanation().remarks, testing::Contains("Not measured: the traffic of card0."));
}

TEST_F(OwnCounts, ADriverThatCountsOnceASecondIsNotIdle) {
  add("eth0", "01:00.0", "network", 0);
  rates["01:00.0"] = [](std::size_t step) { return step % 10 == 9 ? 12'500e6 : 0; };
  EXPECT_THAT(timeline().of({run::SeriesKind::kTraffic, "eth0", kFromDevice}),
              testing::Each(testing::FloatNear(1250e6F, 1e3F)));
  EXPECT_THAT(explanation().causes, IsEmpty());
}

TEST_F(OwnCounts, TheUncabledPortsOfWorkingCardsAreNoCause) {
  for (const std::string bus : {"01", "02"}) {
    add(bus, bus + ":00.0", "network", 1e9);
    add(bus, bus + ":00.1", "network", 0);
  }
  EXPECT_THAT(explanation().causes, IsEmpty());
}

TEST_F(OwnCounts, OneCardThatFillsAnUplinkAsFastAsItsOwnLinkIsNoCause) {
  add("switch", "03:00.0", "network", 28e9);
  add("switch", "04:00.0", "storage", 0).hops = {
      {.address = "01:00.0", .line_rate = 31.5e9, .carries_all = true, .oversubscription = 2},
      {.address = "03:00.0", .depth = 1, .line_rate = 31.5e9, .devices = {"03:00.0"}},
      {.address = "04:00.0", .depth = 1, .line_rate = 31.5e9, .devices = {"04:00.0"}}};
  EXPECT_THAT(explanation().causes, IsEmpty());
  for (const char* card : {"03:00.0", "04:00.0"}) rates[card] = [](std::size_t /*step*/) { return 14e9; };
  EXPECT_EQ(explanation().causes.at(0).kind, CauseKind::kSwitchUplink);
}

TEST_F(OwnCounts, ADriveThatFallsSilentCountsOnlyForItsTimeAndAFaultThatPassedIsNamed) {
  later_paths[5] = add("nvme0", "01:00.0", "storage", 1e9);
  paths["nvme0"].faults = {{.kind = FaultKind::kDown, .problem = {.object = "nvme0", .cause = "its link is down"}}};
  add("nvme1", "02:00.0", "storage", 1e9);
  rates["02:00.0"] = [](std::size_t step) { return step < 10 ? std::optional(1e9) : std::nullopt; };
  const run::Timeline recorded = timeline();
  const run::Row total = totals_of(recorded.paths, recorded.sum, {}).total;
  EXPECT_NEAR(total.directions[kFromDevice].bytes.value(), 11e9, 1e3);
  EXPECT_NEAR(total.directions[kFromDevice].mean_bytes_per_second.value(), 2e9, 1e3) << "the sum of the rows' means";
  EXPECT_THAT(explanation().remarks, testing::IsSupersetOf({"For a part of the run, nvme0: its link is down.",
                                                            "9.0 s are left out of the figures of nvme1."}));
}

}  // namespace
}  // namespace pciemon::test
