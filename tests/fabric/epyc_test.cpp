#include <fmt/format.h>

#include <filesystem>
#include <fstream>

#include "fabric/finder.h"
#include "record/capture.h"
#include "record/device_list.h"
#include "run/causes.h"
#include "runtime/environment.h"
#include "support/metered.h"
#include "support/recorded.h"
#include "support/verify_bench.h"
#include "views/topology_report.h"

namespace pciemon::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr const char* kGpuPort = "0000:20:01.1";
constexpr sim::Wire kGpuWire{stack(0, 3), 0};

// A GPU alone, two drives that share a complex, and on the second socket a network card in another PCI domain.
class Epyc : public Rig {
 public:
  explicit Epyc(const sim::Processor& processor) : Rig(processor) {
    add_stack(stack(0, 3), "20");
    add_stack(stack(0, 1), "40");
    add_stack(stack(1, 0), "0001:20");
    add_card(kGpuPort, kGpu);
    drives = {add_card("40:01.1", kDrive), add_card("40:01.2", kDrive)};
    add_card("0001:20:01.1", kNic);
    board.plug(add_on_chip_bridge("20:07.1"), address("2f:00.0"), {0x1022, 0x14ca, 0x108000, 5, 16});
  }

  pci::Address add_on_chip_bridge(std::string_view at) {
    board.add(address(at), {0x1022, 0x14a7, 0x060400, 5, 16});
    return address(at);
  }

  std::array<pci::Address, 2> drives;
};

class BothGenerations : public testing::TestWithParam<sim::Processor (*)(int)> {
 protected:
  Epyc epyc_{GetParam()(2)};
};

INSTANTIATE_TEST_SUITE_P(Epyc, BothGenerations, testing::Values(sim::genoa, sim::turin),
                         [](const auto& each) { return each.param == sim::genoa ? "Genoa" : "Turin"; });

TEST_P(BothGenerations, CountEachComplexExactlyAndAllTheTime) {
  epyc_.survey();
  epyc_.counters.set_traffic(kGpuWire, kDmaRead, sim::bursts(20e9, 0.13, 0.02));
  epyc_.counters.set_traffic({stack(0, 3), sim::kPartOfRemoteDma}, kDmaRead, {1e9});
  epyc_.counters.set_traffic({stack(0, 1), 0}, kDmaWrite, {9e9});
  epyc_.counters.set_traffic({stack(1, 0), 0}, kDmaWrite, {2e9});
  epyc_.run(10s);
  EXPECT_THAT(epyc_.counted_ports(), ElementsAre("socket0/stack1/all", kGpuPort, "0001:20:01.1"));
  EXPECT_NEAR(epyc_.bytes(kGpuPort, kDmaRead), epyc_.counters.moved(kGpuWire, kDmaRead) + 10e9, 200);
  EXPECT_NEAR(epyc_.bytes("socket0/stack1/all", kDmaWrite), 90e9, 200);
  EXPECT_NEAR(epyc_.bytes("0001:20:01.1", kDmaWrite), 20e9, 200);
  EXPECT_EQ(epyc_.flow(kGpuPort, kDmaRead).observed, 10s);
  EXPECT_EQ(epyc_.port(kGpuPort).trust, Trust::kUnconfirmed);
  EXPECT_EQ(epyc_.figure("0000:40:01.2").included_in, "socket0/stack1/all");
  EXPECT_THAT(epyc_.scrape(), AllOf(Not(HasSubstr("mmio")), Not(HasSubstr("peer")), HasSubstr("beats of 64 bytes")));
}

TEST_P(BothGenerations, NameTheComplexWhoseDmaGoesToTheOtherSocket) {
  Proofs proofs;
  for (const Port& port : epyc_.survey().ports) {
    if (port.is_populated_root_port()) proofs.places[*port.address] = {*port.stack, 0};
  }
  epyc_.surveyor().recall_proofs_with([&](const Machine&) { return proofs; });
  epyc_.survey();
  epyc_.counters.set_traffic(kGpuWire, kDmaRead, {0.8e9});
  epyc_.counters.set_traffic({stack(0, 3), sim::kPartOfRemoteDma}, kDmaRead, {1.2e9});
  epyc_.counters.set_traffic({stack(0, 1), 0}, kDmaWrite, {9e9});  // in the socket's share, this would hide it
  // The load of the links between an EPYC's sockets is not measured, so this is never a cause.
  const run::Explanation found = run::explain(read_text(record_rig(epyc_, 50)), {});
  EXPECT_THAT(found.causes, testing::IsEmpty());
  EXPECT_THAT(found.remarks, testing::Contains(HasSubstr("60 % of the I/O of socket0/stack3 went to another socket")));
  epyc_.counters.migrate({0, 0});
  epyc_.survey();
  epyc_.source->count_details(false);
  epyc_.run(5s);
  EXPECT_EQ(epyc_.flow(kGpuPort, kDmaRead).observed, 10s);
}

TEST(Turin, LendsNoCounterWhileACardIsUnconfirmed) {
  Epyc epyc(sim::turin(2));
  epyc.survey();
  epyc.source->count_details(true);
  epyc.run(1s);
  epyc.counters.set_traffic({stack(0, 0), 0}, kDmaRead, {1e9});
  epyc.run(2s);
  EXPECT_THAT(epyc.snapshot().host, IsEmpty());
  EXPECT_NEAR(epyc.bytes("socket0/stack0/all", kDmaRead), 2e9, 200);
}

TEST(Genoa, ShortTransfersAreNeitherOverTheLinkNorEvidenceAgainstIt) {
  Epyc epyc(sim::genoa(2));
  epyc.counters.set_request_bytes(kGpuWire, 16);
  epyc.counters.set_traffic(kGpuWire, kDmaRead, {25e9});
  epyc.run(5s);
  EXPECT_TRUE(epyc.snapshot().counters_up());
  EXPECT_NEAR(epyc.flow(kGpuPort, kDmaRead).bytes_per_second.value(), 100e9, 1e3);
  EXPECT_EQ(epyc.traffic(kGpuPort).utilization[kToDevice].recent_peak, 1);
}

TEST(Genoa, DrivesThatShareAComplexPutTheOtherPortsInDoubt) {
  Epyc epyc(sim::genoa(2));
  epyc.counters.set_traffic(kGpuWire, kDmaWrite, {3e9});
  epyc.board.add_class_device(epyc.drives[0], "block", "nvme0n1",
                              [&](Direction direction) { return epyc.counters.moved(kGpuWire, dma_flow(direction)); });
  Metered metered(epyc);
  for (int window = 0; window < 5; ++window) {
    epyc.run(5s);
    metered.check_mapping();
  }
  epyc.run(1s);
  EXPECT_EQ(epyc.port(kGpuPort).trust, Trust::kDoubted);
  EXPECT_THAT(epyc.counted_ports(), AllOf(testing::Contains("socket0/stack3/all"), Not(testing::Contains(kGpuPort))));
}

TEST(Genoa, VerifyMendsSwappedComplexesAndClaimsNothingItCannotCount) {
  VerifyBench bench(sim::genoa(2));
  bench.loads_memory = false;
  bench.add("20:01.1", kDrive);
  bench.add("40:01.1", kGpu);
  bench.start();
  std::swap(bench.cards[0].wire, bench.cards[1].wire);
  bench.verify();
  EXPECT_THAT(bench.kinds(verify::Verdict::kRefuted), ElementsAre("place"));
  EXPECT_FALSE(bench.findings.has_unmended_claim());
  bench.verify();
  EXPECT_THAT(bench.kinds(verify::Verdict::kProved), ElementsAre("direction", "own_count", "place", "scale"));
  EXPECT_THAT(bench.kinds(verify::Verdict::kNotTestable), IsEmpty());
  EXPECT_THAT(bench.kinds(verify::Verdict::kRefuted), IsEmpty());
}

TEST(Genoa, ASocketThatReturnsIsCountedOnFromItsTotals) {
  Epyc epyc(sim::genoa(2));
  epyc.counters.set_traffic({stack(1, 0), 0}, kDmaWrite, {1e9});
  const auto leave_and_return = [&] {
    for (const bool online : {false, true}) {
      for (int cpu = sim::kCpusPerDie; cpu < 2 * sim::kCpusPerDie; ++cpu) epyc.board.set_cpu_online(cpu, online);
      if (!online) epyc.counters.tear_down({1, 0});
      epyc.survey();
      epyc.run(2s);
    }
  };
  epyc.run(2s);
  leave_and_return();
  EXPECT_NEAR(epyc.bytes("0001:20:01.1", kDmaWrite), 4e9, 200);
  EXPECT_FALSE(epyc.source->needs_restart());
  epyc.counters.drop_privilege();
  leave_and_return();
  EXPECT_TRUE(epyc.source->needs_restart());
  EXPECT_THAT(epyc.scrape(), HasSubstr(R"(counters="supported")"));
}

TEST(Genoa, RegistersThatAnotherToolWritesGiveNoFigures) {
  Epyc epyc(sim::genoa(2));
  for (int reset = 0; reset < 3; ++reset) {
    epyc.run(1s);
    epyc.counters.rewrite_registers(stack(0, 3));
  }
  epyc.run(1s);
  EXPECT_THAT(epyc.counted_ports(), Not(testing::Contains(kGpuPort)));
  EXPECT_EQ(epyc.snapshot().withheld.at(0).flows[kDmaRead].value().bytes, 0);
  EXPECT_THAT(to_string(epyc.snapshot().problems), HasSubstr("AMD uProf"));
}

TEST(Genoa, WithoutItsRegistersEveryComplexIsCountedUnderItsOwnName) {
  Epyc epyc(sim::genoa(2));
  epyc.board.hide_registers();
  epyc.run(1s);
  EXPECT_THAT(epyc.counted_ports(), AllOf(testing::SizeIs(8), testing::Each(testing::EndsWith("/all"))));
  EXPECT_THAT(mapping_problems(*epyc.last_survey()), ElementsAre(HasSubstr("CAP_SYS_ADMIN")));
}

TEST(Genoa, OnChipDevicesAreAChipsetWithoutLinks) {
  Epyc epyc(sim::genoa(2));
  epyc.board.plug(epyc.add_on_chip_bridge("20:07.2"), address("2e:00.0"), {0x1022, 0x7901, 0x010601, 5, 16});
  epyc.run(1s);
  EXPECT_THAT(epyc.port("0000:20/chipset").endpoints, ElementsAre(address("2e:00.0")));
  EXPECT_EQ(epyc.figure("0000:20/chipset").included_in, kGpuPort);
  EXPECT_THAT(epyc.scrape(), Not(HasSubstr("20:07.")));
}

TEST(Genoa, ACaptureHasTheMappingAndTheDemoHasNoFault) {
  Rig rig(sim::make_epyc_demo_server);
  rig.run(2s);
  for (const analysis::Finding& finding : rig.diagnose().findings)
    EXPECT_NE(finding.verdict, analysis::Finding::kFailure);
  const auto capture = record::parse_capture(
      record::take_capture(rig.board.sysfs, rig.board.procfs, fabric::make_port_finder, true, *rig.last_survey()), "f");
  const auto machine = captured_environment(capture).surveyor().survey({});
  EXPECT_THAT(views::topology_text(*machine, true),
              AllOf(HasSubstr("EPYC Genoa"), HasSubstr("stack 3\n    root port 0000:a0:01.1: card1 [from a table")));
}

TEST(Genoa, OnChipFunctionsThatAnEarlierReleaseListedAreNotExpected) {
  const MemoryTree sysfs;
  const std::string folder = testing::TempDir() + "epyc-devices";
  std::filesystem::create_directories(folder);
  record::DeviceListFile file(folder, sysfs);
  std::ofstream(folder + "/devices.json")
      << file.text_of({{.port = "0000:20:07.1", .id = {0x1022, 0x14ca}}, {.port = kGpuPort, .id = {0x1002, 0x74a1}}});
  EXPECT_THAT(file.read_if_changed().value(), ElementsAre(testing::Field(&KnownDevice::port, kGpuPort)));
  std::filesystem::remove_all(folder);
}

struct Uncounted {
  const char* name;
  void (*spoil)(Epyc&);
  const char* message;
};

void make_cpu(Epyc& epyc, std::string_view family_and_model) {
  epyc.board.sysfs.write("devices/system/cpu/modalias",
                         fmt::format("cpu:type:x86,ven0002{}:feature:", family_and_model));
}

class UncountedAmd : public testing::TestWithParam<Uncounted> {};

TEST_P(UncountedAmd, SaysWhyAndIsUnsupportedOnlyIfNothingCanBeDone) {
  Epyc epyc(sim::genoa(2));
  GetParam().spoil(epyc);
  epyc.run(2s);
  EXPECT_THAT(epyc.snapshot().problems, testing::SizeIs(1));
  EXPECT_THAT(to_string(epyc.snapshot().problems), HasSubstr(GetParam().message));
  const char* support =
      epyc.last_survey()->processor.is_known ? R"(counters="supported")" : R"(counters="unsupported")";
  EXPECT_THAT(epyc.scrape(), AllOf(HasSubstr(support), HasSubstr(kGpuPort), Not(HasSubstr("pciemon_dma_")),
                                   Not(HasSubstr("20:07.1"))));
  EXPECT_FALSE(epyc.source->needs_restart());
}

INSTANTIATE_TEST_SUITE_P(
    Hosts, UncountedAmd,
    testing::Values(
        Uncounted{"Milan", [](Epyc& epyc) { make_cpu(epyc, "fam0019mod0001"); }, "not those of this AMD CPU"},
        Uncounted{"Ryzen", [](Epyc& epyc) { make_cpu(epyc, "fam0019mod0061"); }, "not those of this AMD CPU"},
        Uncounted{"Threadripper", [](Epyc& epyc) { make_cpu(epyc, "fam0019mod0018"); }, "not those of this AMD CPU"},
        Uncounted{"NoDriver", [](Epyc& epyc) { epyc.board.sysfs.remove(perf::kPmuFolder + "/amd_df"); }, "modprobe"},
        Uncounted{"NarrowFormat",
                  [](Epyc& epyc) { epyc.board.sysfs.write(perf::kPmuFolder + "/amd_df/format/umask", "config:8-15"); },
                  "upgrade to Linux 6.1"},
        Uncounted{"NoPrivilege", [](Epyc& epyc) { epyc.counters.drop_privilege(); }, "Permission denied"}),
    [](const auto& host) { return host.param.name; });

}  // namespace
}  // namespace pciemon::test
