#include <fmt/format.h>

#include <numeric>
#include <random>

#include "analysis/diagnosis.h"
#include "iio/encoding.h"
#include "support/rig.h"

namespace pciemon::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

void add_probed_card(Rig& rig, const std::string& port, const sim::Wire& wire) {
  rig.add_card(port, kNic);
  rig.counters.connect(address(port), wire);
}

std::vector<std::string> mapping_findings(const Rig& rig, analysis::Finding::Verdict verdict) {
  std::vector<std::string> texts;
  for (const analysis::Finding& finding : rig.diagnose().findings) {
    if (finding.check == "mapping" && finding.verdict == verdict) texts.push_back(finding.text);
  }
  return texts;
}

TEST(Probe, ConfirmsATableThatIsRight) {
  Rig rig(with_registers(0x8f, 3));
  rig.add_drives(8);
  rig.run(1s);
  EXPECT_EQ(rig.port(Rig::drive_port(7)).mapping, Mapping::kRegisters);
  EXPECT_THAT(rig.scrape(), HasSubstr(R"(pciemon_port_confirmed{port="0000:b0:08.0",by="probe"} 1)"));
  EXPECT_THAT(mapping_findings(rig, analysis::Finding::kOk), ElementsAre(HasSubstr("the probe confirmed")));
  EXPECT_THAT(mapping_findings(rig, analysis::Finding::kWarning), ElementsAre());
}

TEST(Probe, OverrulesATableAndTakesItsNumbersFromTheChipsetAndAccelerators) {
  Rig rig(with_registers(0x8f, 3));
  rig.add_stack(stack(0, 1), "00", 0);
  rig.board.add(address("00:1f.0"), kChipset);
  rig.board.add(address("00:17.0"), {0x8086, 0x1ba2, 0x010601, 0, 0});
  rig.add_stack(stack(0, 0), "6a", 8);
  rig.board.add(address("6a:01.0"), {0x8086, 0x0b25, 0x088000, 0, 0});
  rig.add_stack(stack(0, 2), "10", 1);
  add_probed_card(rig, "0000:10:01.0", {stack(0, 1), 0});
  rig.counters.set_traffic({stack(0, 1), 0}, kDmaRead, {.bytes_per_second = 1e9});
  rig.run(1s);
  EXPECT_THAT(rig.counted_ports(), ElementsAre("0000:10:01.0"));
  EXPECT_DOUBLE_EQ(rig.bytes("0000:10:01.0", kDmaRead), 1e9);
  EXPECT_THAT(rig.scrape(), HasSubstr(R"(stack="1",part="0",mapping="measured")"));
  EXPECT_EQ(rig.port("0000:00/chipset").stack, std::nullopt);
  EXPECT_EQ(rig.port("0000:00/chipset").devices.size(), 1U);
  EXPECT_EQ(rig.port("0000:6a/accelerator").stack, std::nullopt);
}

TEST(Probe, PlacesTheChipsetAndAnAcceleratorWhereTheyAnswer) {
  Rig rig(with_registers(0x8f, 1));
  rig.board.add(address("00:1f.0"), kChipset);
  rig.counters.connect(address("00:1f.0"), {stack(0, 7), 7});
  rig.board.add(address("6a:01.0"), {0x8086, 0x0b25, 0x088000, 0, 0});
  rig.counters.connect(address("6a:01.0"), {stack(0, 0), 0});
  rig.survey();
  EXPECT_EQ(rig.port("socket0/stack7/all").kind, PortKind::kChipset);
  EXPECT_EQ(rig.port("socket0/stack0/all").kind, PortKind::kAccelerator);
}

TEST(Probe, NeedsNoTableAndNoRegisters) {
  for (const unsigned model : {0x6cU, 0x8fU, 0xddU, 0xfeU}) {
    Rig rig(with_registers(model, 3));
    rig.add_stack(stack(1, 2), "b0", 1);
    add_probed_card(rig, "0000:b0:02.0", {stack(1, 2), 4});
    rig.board.hide_registers();
    EXPECT_THAT(mapping_problems(rig.survey()), ElementsAre()) << model;
    EXPECT_EQ(rig.port("0000:b0:02.0").mapping, Mapping::kMeasured) << model;
    EXPECT_EQ(rig.port("0000:b0:02.0").part, 4) << model;
  }
}

TEST(Probe, PlacesARootPortBehindVmd) {
  Rig rig(ice_lake());
  rig.add_stack(stack(1, 2), "5d");
  rig.board.add(address("5d:05.5"), {0x8086, 0x201d, 0x010400, 0, 0});
  rig.board.add(address("10000:00:02.0"), sim::bridge(4, 4), address("5d:05.5"));
  rig.board.plug(address("10000:00:02.0"), address("10000:01:00.0"), kDrive);
  rig.counters.connect(address("10000:00:02.0"), {stack(1, 2), 3});
  rig.survey();
  EXPECT_THAT(rig.counted_ports(), ElementsAre("10000:00:02.0"));
  EXPECT_EQ(rig.port("10000:00:02.0").part, 3);
}

TEST(Probe, PlacesACardThatComesAfterThePrivilegeIsDropped) {
  Rig rig(with_registers(0x8f, 1));
  rig.board.add(address("b0:01.0"), sim::bridge(5, 16));
  rig.counters.connect(address("b0:01.0"), {stack(1, 6), 0});
  rig.run(1s);
  rig.counters.drop_privilege();
  rig.board.plug(address("b0:01.0"), address("b1:00.0"), kNic);
  rig.survey();
  rig.counters.set_traffic({stack(1, 6), 0}, kDmaRead, {.bytes_per_second = 1e9});
  rig.run(1s);
  EXPECT_EQ(rig.port("0000:b0:01.0").confirmation(), Confirmation::kByProbe);
  EXPECT_DOUBLE_EQ(rig.bytes("0000:b0:01.0", kDmaRead), 1e9);
}

// Only part 0 has been seen to count on real silicon. If it counts for every port, it says nothing about parts.
TEST(Probe, TakesOnlyTheStackWhenOnePartCountsSeveralPorts) {
  Rig rig(with_registers(0x8f, 1));
  add_probed_card(rig, "0000:b0:01.0", {stack(1, 6), 0});
  add_probed_card(rig, "0000:b0:05.0", {stack(1, 6), 0});
  rig.survey();
  const Port& port = rig.port("0000:b0:05.0");
  EXPECT_EQ(port.stack, stack(1, 6));
  EXPECT_EQ(port.part, 4);
  EXPECT_EQ(port.confirmation(), Confirmation::kNone);
}

TEST(Probe, ReadsNothingThatWouldWakeADevice) {
  Rig rig(with_registers(0x8f, 3));
  rig.add_drives(3);
  for (const char* port : {"b0:01.0", "b0:02.0", "b0:03.0"})
    rig.board.set(address(port), "power/runtime_status", "suspended");
  rig.board.set(address("b0:01.0"), "power_state", "D3hot");
  rig.board.set(address("b0:02.0"), "power_state", "D3cold");
  std::set<std::string> files;
  rig.board.sysfs.on_read = [&](const std::string& path, unsigned /*times*/) { files.insert(path); };
  rig.survey();
  EXPECT_THAT(files, ElementsAre("bus/pci/devices/0000:b0:01.0/config", "bus/pci/devices/0000:b0:01.0/vendor"));
}

TEST(Probe, AConfigurationThatItContradictsIsObeyedAndReported) {
  Rig rig(with_registers(0x8f, 3));
  rig.add_drives(1);
  rig.topology_settings.stacks[{0, 0xb0}] = stack(1, 5);
  rig.counters.set_traffic(Rig::drive_wire(0), kDmaRead, {.bytes_per_second = 1e9});
  const LogCapture log;
  rig.run(1s);
  EXPECT_EQ(rig.port("0000:b0:01.0").stack, stack(1, 5));
  EXPECT_THAT(rig.scrape(), HasSubstr(R"(pciemon_port_confirmed{port="0000:b0:01.0",by="probe"} 0)"));
  EXPECT_THAT(log.lines(), ElementsAre(HasSubstr("but the probe measured it on socket1/stack2/part0")));
  EXPECT_DOUBLE_EQ(rig.bytes("socket1/stack2/all", kDmaRead), 1e9);
}

TEST(SilentProbe, TrafficWhereTheTableHasNoPortGetsItsOwnSeriesAndAWarning) {
  Rig rig(with_registers(0x8f, 3));
  rig.add_drives(2);
  rig.counters.disconnect_all();
  rig.run(2s);
  EXPECT_THAT(rig.counted_ports(), ElementsAre("0000:b0:01.0", "0000:b0:02.0"));
  EXPECT_THAT(rig.scrape(), AllOf(Not(HasSubstr("port=\"socket")), Not(HasSubstr("pciemon_port_confirmed"))));
  rig.counters.set_traffic({stack(0, 9), 3}, kDmaRead, {.bytes_per_second = 1e9});
  rig.counters.set_traffic(Rig::drive_wire(6), kDmaRead, {.bytes_per_second = 2e9});
  rig.run(30s);
  EXPECT_NEAR(rig.bytes("socket0/stack9/all", kDmaRead), 30e9, 8);
  EXPECT_NEAR(rig.bytes("socket1/stack2/part6", kDmaRead), 60e9, 3e9);
  EXPECT_THAT(mapping_findings(rig, analysis::Finding::kOk), ElementsAre());
  EXPECT_THAT(mapping_findings(rig, analysis::Finding::kWarning),
              ElementsAre(HasSubstr("no measurement confirms"), HasSubstr("a sign of a wrong mapping")));
}

// A server with shuffled units and parts. Each read takes about a microsecond, and now and then the probe is preempted.
class Disturbed {
 public:
  explicit Disturbed(std::uint64_t seed) : random_(seed) {
    rig.seed = seed;
    std::vector<int> units = rig.board.processor().units;
    for (int socket = 0; socket < 2; ++socket) {
      std::ranges::shuffle(units, random_);
      for (std::size_t sad = 1; sad <= 4; ++sad) add_stack(stack(socket, units[sad]), static_cast<unsigned>(sad));
    }
    rig.board.sysfs.on_read = [this](const std::string& path, unsigned times) { read(path, times); };
  }

  /// Reads by the CPU and by peers move the probe's own event. The MMIO rate is spread evenly over six decades.
  void add_heavy_traffic(std::span<const Flow> flows) {
    for (const auto& entry : wiring) {
      for (const Flow flow : flows) {
        const double rate = flow == kMmioRead ? std::pow(10, uniform(3, 9.5)) : uniform(1e9, 3e9);
        const double period = std::pow(10, uniform(-4, 0));
        rig.counters.set_traffic(entry.second, flow,
                                 uniform(0, 1) < 0.5 ? sim::Traffic{rate} : sim::bursts(rate, period, period / 3));
      }
    }
  }

  void add_rivals() {
    const iio::Uncore uncore = iio::discover_uncore(rig.board.sysfs);
    for (const auto& [id, cpu] : uncore.stacks()) {
      const perf::Pmu& pmu = *iio::find_unit(uncore.iio, id.unit);
      const std::vector events(2, iio::encode_from_format(pmu, kDmaRead, 1));
      rivals_.push_back(rig.counters.open(pmu, cpu, events, perf::Priority::kShared));
      rivals_.back()->enable();
    }
  }

  /// The chance that another program reads some port while the probe reads one.
  double rival_read_chance = 0;
  Rig rig{with_registers(0x8f, 3)};
  std::map<pci::Address, sim::Wire> wiring;

 private:
  double uniform(double least, double most) { return std::uniform_real_distribution(least, most)(random_); }

  void add_stack(const StackId& id, unsigned sad) {
    const std::string bus = fmt::format("{:x}0", 8 * static_cast<unsigned>(id.die.socket) + sad);
    rig.add_stack(id, bus, sad);
    std::array<int, 8> parts{};
    std::iota(parts.begin(), parts.end(), 0);
    std::ranges::shuffle(parts, random_);
    for (std::size_t slot = 0; slot < sad; ++slot) {
      const std::string port = fmt::format("0000:{}:0{}.0", bus, slot + 1);
      add_probed_card(rig, port, wiring[address(port)] = {id, parts.at(slot)});
    }
  }

  void read(const std::string& path, unsigned times) {
    rig.counters.count_reads(path, times);
    rig.clock.advance(from_seconds(times * uniform(0.7e-6, 0.9e-6) + (uniform(0, 1) < 0.01 ? uniform(0, 3e-3) : 0)));
    if (uniform(0, 1) >= rival_read_chance) return;
    const auto victim = std::next(wiring.begin(), static_cast<std::ptrdiff_t>(random_() % wiring.size()));
    // As many reads as the probe's own, or a few, or a whole dump as lspci makes it.
    const std::array<unsigned, 3> bursts{times, 3, 1024};
    rig.counters.count_reads(pci::sysfs_path(victim->first) + "/config", bursts.at(random_() % bursts.size()));
  }

  std::mt19937_64 random_;
  std::vector<std::unique_ptr<perf::Group>> rivals_;
};

struct Disturbance {
  const char* name;
  std::span<const Flow> traffic;
  bool rivals;
  double rival_read_chance;
  double least_share_placed;
};

class ProbeSweep : public testing::TestWithParam<Disturbance> {};

TEST_P(ProbeSweep, GivesTheRightAnswerOrNone) {
  double ports = 0;
  double placed = 0;
  std::uint64_t most_reads = 0;
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    Disturbed server(seed);
    server.add_heavy_traffic(GetParam().traffic);
    if (GetParam().rivals) server.add_rivals();
    server.rival_read_chance = GetParam().rival_read_chance;
    const Machine machine{.tree = pci::scan_tree(server.rig.board.sysfs),
                          .counter_units = iio::discover_uncore(server.rig.board.sysfs)};
    const ProbeResult result = iio::live_prober(server.rig.board.sysfs, server.rig.counters, seed)(machine);
    for (const auto& [port, place] : result.places) {
      const sim::Wire& truth = server.wiring.at(port);
      ASSERT_EQ(place, (MeasuredPlace{truth.stack, truth.part})) << "seed " << seed << ", " << to_string(port);
    }
    ports += static_cast<double>(server.wiring.size());
    placed += static_cast<double>(result.places.size());
    most_reads = std::max(most_reads, result.reads);
  }
  EXPECT_GE(placed / ports, GetParam().least_share_placed);
  EXPECT_LT(most_reads, 400'000U) << "half a second is the budget, at about a microsecond each";
  fmt::print("placed {:.1f} % of {} ports, with at most {} reads\n", 100 * placed / ports, ports, most_reads);
}

INSTANTIATE_TEST_SUITE_P(Beside, ProbeSweep,
                         testing::Values(Disturbance{"Nothing", {}, false, 0, 1},
                                         Disturbance{"RivalPerfUser", {}, true, 0, 1},
                                         Disturbance{"HeavyTraffic", kHostFlows, false, 0, 0.75},
                                         Disturbance{"HeavyPeerTraffic", kFlows, false, 0, 0.5},
                                         Disturbance{"OccasionalReader", {}, false, 0.05, 0.99},
                                         Disturbance{"ConstantReader", {}, false, 1, 0},
                                         Disturbance{"AllAtOnce", kFlows, true, 0.3, 0.3}),
                         [](const auto& disturbance) { return disturbance.param.name; });

}  // namespace
}  // namespace pciemon::test
