// The encodings are those of Intel's perfmon event tables, spelt out as perf's `config` and `config1`.
#include "iio/host_events.h"

#include <gmock/gmock.h>

#include "support/rig.h"

namespace pciemon::test {
namespace {

using Configs = std::vector<std::uint64_t>;

perf::Pmu pmu_with(const std::map<std::string, std::string>& format, int number = 0) {
  perf::Pmu pmu{.name = "unit", .number = number};
  for (const auto& [name, bits] : format) pmu.format[name] = perf::parse_format_field(bits).value();
  return pmu;
}

Configs configs_of(const std::vector<sources::SocketEvent>& events, std::size_t word = 0) {
  Configs configs(events.size());
  std::ranges::transform(events, configs.begin(),
                         [&](const sources::SocketEvent& event) { return event.event.at(word); });
  return configs;
}

const iio::Generation& generation_with_model(unsigned model) { return iio::generation_of(CpuModel{true, 6, model}); }

TEST(HostEvents, DramAndIommuOfEachGeneration) {
  const perf::Pmu unit = pmu_with(
      {{"event", "config:0-7"}, {"umask", "config:8-15"}, {"ch_mask", "config:36-43"}, {"fc_mask", "config:44-46"}});
  const std::vector<std::tuple<unsigned, Configs, Configs>> table{
      {0x55, {0x0304, 0x0c04}, {0x2041, 0x710000000484}},
      {0x6a, {0x0f04, 0x3004}, {0x2040, 0x4041}},
      {0x8f, {0xcf05, 0xf005}, {0x2040, 0xc041}},
      {0xcf, {0xcf05, 0xf005}, {0x2040, 0xc041}},
      {0xad, {0xcf05, 0xcf06, 0xf005, 0xf006}, {0x2040, 0xc041}},
      {0xaf, {0xcf05, 0xcf06, 0xf005, 0xf006}, {0x2040, 0xc041}}};
  for (const auto& [model, dram, iommu] : table) {
    EXPECT_EQ(configs_of(iio::plan_dram(generation_with_model(model), {unit}).at(0).events), dram) << model;
    EXPECT_EQ(configs_of(iio::plan_iommu(generation_with_model(model), unit)), iommu) << model;
  }
  EXPECT_TRUE(iio::plan_dram(generation_with_model(0xdd), {unit}).empty());
}

TEST(HostEvents, FromIceLakeOnEightSlicesSampleTheRequests) {
  std::vector<perf::Pmu> slices(64);
  for (std::size_t i = 0; i < slices.size(); ++i)
    slices[i] = pmu_with({{"event", "config:0-7"}, {"umask", "config:8-15,32-55"}}, static_cast<int>(i));
  for (const unsigned model : {0x6aU, 0x8fU, 0xcfU, 0xadU, 0xafU}) {
    const auto groups = iio::plan_ddio(generation_with_model(model), slices);
    ASSERT_EQ(groups.size(), 8);
    EXPECT_EQ(groups.back().pmu.number, 56);
    EXPECT_EQ(configs_of(groups[0].events),
              (Configs{0xc8f3ff00000435, 0xc8f3fe00000435, 0xcc43ff00000435, 0xcc43fe00000435}));
    EXPECT_EQ(configs_of(groups[1].events),
              (Configs{0xc8f2ff00000435, 0xc8f37f00000435, 0xcc42ff00000435, 0xcc437f00000435}));
  }
}

TEST(HostEvents, OnSkylakeEachSliceFiltersOneRequest) {
  const perf::Pmu slice = pmu_with({{"event", "config:0-7"},
                                    {"umask", "config:8-15"},
                                    {"filter_rem", "config1:32"},
                                    {"filter_loc", "config1:33"},
                                    {"filter_nm", "config1:36"},
                                    {"filter_not_nm", "config1:37"},
                                    {"filter_opc0", "config1:41-50"}});
  const auto groups = iio::plan_ddio(generation_with_model(0x55), {slice, slice});
  EXPECT_EQ(configs_of(groups.at(0).events), (Configs{0x3435, 0x2435}));
  EXPECT_EQ(configs_of(groups.at(0).events, 1), (Configs{0x43c3300000000, 0x43c3300000000}));
  EXPECT_EQ(configs_of(groups.at(1).events, 1), (Configs{0x4903300000000, 0x4903300000000}));
}

std::optional<double> rate_of(const Rig& rig, HostFigure figure, std::optional<StackId> of_stack = {}) {
  for (const HostCount& count : rig.snapshot().host) {
    if (count.figure == figure && count.socket == 1 && count.stack == of_stack) return count.progress.rate();
  }
  return std::nullopt;
}

TEST(HostEvents, TheIommuCostsALonePortNoneOfItsDma) {
  for (const sim::Processor& processor : {skylake(), ice_lake(), with_registers(0xcf), with_registers(0xad)}) {
    Rig rig(processor);
    rig.settings.details_on_request = true;
    rig.add_drives(1);
    const sim::Wire wire = Rig::drive_wire(0);
    rig.survey();
    rig.counters.set_traffic(wire, kDmaRead, sim::bursts(3e9, 0.037, 0.004));
    rig.counters.set_iommu_events(wire.stack, kIommuWalkReads, {.bytes_per_second = 5e5});
    rig.run(2s);
    EXPECT_EQ(rate_of(rig, kIommuWalkReads, wire.stack), std::nullopt);
    rig.source->count_details(true);
    rig.run(3s);
    EXPECT_NEAR(rate_of(rig, kIommuWalkReads, wire.stack).value(), 5e5, 1e3);
    EXPECT_THAT(rig.scrape(), testing::Not(testing::HasSubstr("pciemon_iommu"))) << "a counter with holes";
    rig.source->count_details(false);
    rig.run(2s);
    EXPECT_NEAR(rig.bytes(Rig::drive_port(0), kDmaRead), rig.counters.moved(wire, kDmaRead), 1000);
    EXPECT_EQ(rig.flow(Rig::drive_port(0), kDmaRead).observed, 7s);
  }
}

TEST(HostEvents, AZeroIsWithheldWhereItMayOnlyShowThatTheEventDoesNotCount) {
  for (const unsigned model : {0xcfU, 0xadU}) {
    sim::Processor processor = with_registers(model);
    processor.memory_channels = 8;
    Rig rig(processor);
    rig.settings.iommu = true;
    rig.add_drives(1);
    rig.counters.set_host_traffic(1, kDramWrite, {.bytes_per_second = 9e9});
    rig.run(2s);
    EXPECT_EQ(rate_of(rig, kIommuMisses, stack(1, 2)), model == 0xcf ? std::nullopt : std::optional(0.0));
    EXPECT_EQ(rate_of(rig, kDramRead), std::nullopt);
    EXPECT_NEAR(rate_of(rig, kDramWrite).value(), 9e9, 1e4);
  }
}

}  // namespace
}  // namespace pciemon::test
