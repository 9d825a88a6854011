#include "mapping/identification.h"

#include "config/config.h"
#include "load/io/disk.h"
#include "support/rig.h"
#include "views/identify_report.h"

namespace pciemon::test {
namespace {

using testing::HasSubstr;

// A NIC receives steadily and a drive in bursts, on the stack of the drive that is looked for.
class Identification : public testing::Test {
 protected:
  Identification() {
    rig.add_drives(3);
    rig.topology_settings.watch_every_part = true;
    rig.settings.write_assist = false;
    rig.counters.set_traffic(Rig::drive_wire(0), kDmaWrite, {.bytes_per_second = 3e9});
    rig.counters.set_traffic(Rig::drive_wire(1), kDmaRead, sim::bursts(2e9, 0.7, 0.2));
    rig.run(1s);
    for (int slice = 0; slice < 4; ++slice) baseline.push_back(window_of(500ms));
  }

  mapping::TrafficWindow window_of(Duration time) {
    rig.sampler->flush();
    const auto before = rig.sampler->snapshot();
    rig.run(time);
    rig.sampler->flush();
    return mapping::window_between(*before, rig.snapshot());
  }

  // Plays what a load really read from its disk as the traffic of a part that the mapping does not expect.
  std::vector<mapping::Mover> movers_while_reading(double bytes) {
    rig.counters.set_traffic(Rig::drive_wire(6), kDmaWrite, {.bytes_per_second = bytes / 3});
    return find_movers(baseline, window_of(3s));
  }

  Rig rig{with_registers(0x8f, 3)};
  mapping::Windows baseline;
};

TEST_F(Identification, AWorkloadThatCrossesNoLinkMovesNoPort) {
  const auto movers = movers_while_reading(0);
  EXPECT_THAT(movers, testing::IsEmpty());
  EXPECT_THAT(views::movers_text(movers), HasSubstr("Cannot tell"));
  EXPECT_EQ(views::movers_json(movers, true), "{\"found\":[]}\n");
}

TEST_F(Identification, AReadOfNBytesShowsAboutNFromTheDevice) {
  const double bytes = 4e6;
  const auto movers = movers_while_reading(bytes);
  ASSERT_EQ(movers.size(), 1U);
  EXPECT_EQ(movers[0].part, 6);
  EXPECT_EQ(movers[0].bytes[kToDevice], 0);
  EXPECT_NEAR(movers[0].bytes[kFromDevice], bytes, 0.05 * bytes);
}

TEST_F(Identification, ItsAdviceIsAConfigurationThatCorrectsThePort) {
  const auto movers = movers_while_reading(3e9);
  const std::string port = Rig::drive_port(2);
  const auto advice = [&] {
    return views::verdict_text(rig.port(port), {movers},
                               mapping::judge(*rig.snapshot().machine, rig.port(port), {movers}));
  };
  const std::string text = views::movers_text(movers) + advice();
  EXPECT_THAT(text, HasSubstr("is mapped to socket1/stack2/part2"));
  rig.topology_settings = config::parse_config(text, "f").topology;
  rig.survey();
  EXPECT_THAT(advice(), HasSubstr("is right"));
}

TEST(Verdict, ACorrectionTakesEvidenceThatOtherTrafficCannotGive) {
  Rig rig(with_registers(0x8f, 3));
  rig.add_drives(2);
  const Machine& machine = rig.survey();
  const auto on_part = [](int part, double bytes, bool doubled = true) {
    return mapping::Mover{stack(1, 2), part, {bytes, 0}, doubled};
  };
  const auto afterwards = [](const std::vector<mapping::Mover>& movers) { return std::optional(movers); };
  const std::vector<std::pair<mapping::Trial, std::string>> cases{
      {{{on_part(5, 5e9), on_part(6, 1e9)}}, "part: 5}"},
      {{{on_part(5, 3e9), on_part(6, 1e9)}}, "Cannot tell: several parts moved alike"},
      {{{on_part(5, 1e9)}, 1}, "Cannot tell: the command failed"},
      {{{on_part(5, 1e9)}, 0, 1.1e9}, "part: 5}"},
      {{{on_part(5, 1e9)}, 0, 9e9}, "Cannot tell: the bytes do not agree"},
      {{{on_part(0, 1e9, false)}}, "is right"},
      {{{on_part(5, 1e9, false)}}, "Cannot tell: that part was busy before"},
      {{{on_part(5, 9e9), on_part(0, 1e9)}}, "Cannot tell: the port's present part moved too"},
      {{{on_part(1, 1e9)}, 0, {}, afterwards({})}, "Cannot tell: that part is mapped to port " + Rig::drive_port(1)},
      {{{on_part(1, 1e9)}, 0, {}, afterwards({on_part(1, 1e9)})}, "identify it next"},
  };
  for (const auto& [trial, expected] : cases) {
    const Port& port = rig.port(Rig::drive_port(0));
    const mapping::Verdict verdict = judge(machine, port, trial);
    const std::string text = views::verdict_text(port, trial, verdict);
    EXPECT_THAT(text, HasSubstr(expected));
    EXPECT_EQ(verdict.is_conclusive(), !expected.starts_with("Cannot tell"));
    EXPECT_TRUE(verdict.is_conclusive() || text.find("ports:") == std::string::npos);
  }
}

}  // namespace
}  // namespace pciemon::test
