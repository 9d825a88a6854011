#include "verify/identification.h"

#include "config/config.h"
#include "iio/gauges.h"
#include "support/rig.h"
#include "views/identify_report.h"

namespace pciemon::test {
namespace {

using testing::HasSubstr;
using verify::doubt_about;
using verify::RisenPart;

// A NIC receives steadily and a drive in bursts, on the stack of the drive that is looked for.
class Identification : public testing::Test {
 protected:
  Identification() {
    rig.add_drives(3);
    rig.counters.set_traffic(Rig::drive_wire(0), kDmaWrite, {.bytes_per_second = 3e9});
    rig.counters.set_traffic(Rig::drive_wire(1), kDmaRead, sim::bursts(2e9, 0.7, 0.2));
    machine = rig.surveyor().survey(rig.topology_settings);
  }

  // The workload is on a part that the mapping does not expect.
  std::vector<RisenPart> risen_while_reading(double bytes, bool goes_on = false) {
    const auto gauges = iio::make_gauges(rig.board.sysfs, rig.counters, *machine);
    verify::PartWatch watch(*machine, *gauges);
    verify::Pass pass;
    const auto add_slice = [&](double moved, Duration time) {
      for (Duration spent{}; spent < time; spent += verify::PartWatch::kTurn) {
        rig.stall(verify::PartWatch::kTurn);
        watch.next_turn();
      }
      pass.push_back({moved, watch.take()});
    };
    for (int slice = 0; slice < 4; ++slice) add_slice(0, 500ms);
    rig.counters.set_traffic(Rig::drive_wire(6), kDmaWrite, {.bytes_per_second = bytes / 3});
    add_slice(1, 3s);
    if (!goes_on) rig.counters.set_traffic(Rig::drive_wire(6), kDmaWrite, {});
    add_slice(0, 500ms);
    return risen_parts(pass);
  }

  [[nodiscard]] const Port& port() const { return *std::ranges::find(machine->ports, Rig::drive_port(2), &Port::id); }

  Rig rig{with_registers(0x8f, 3)};
  std::shared_ptr<const Machine> machine;
};

TEST_F(Identification, AWorkloadThatCrossesNoLinkMovesNoPort) {
  const auto risen = risen_while_reading(0);
  EXPECT_THAT(views::risen_parts_text(risen), HasSubstr("Cannot tell"));
  EXPECT_EQ(views::risen_parts_json(risen, true), "{\"found\":[]}\n");
}

TEST_F(Identification, TrafficThatOutlastsTheWorkloadIsNotItsOwn) {
  EXPECT_TRUE(risen_while_reading(3e9, true).empty());
}

TEST_F(Identification, AReadOfNBytesShowsAboutNFromTheDevice) {
  const double bytes = 4e6;
  const auto risen = risen_while_reading(bytes);
  ASSERT_EQ(risen.size(), 1U);
  EXPECT_EQ(risen[0].part, 6);
  EXPECT_EQ(risen[0].bytes[kToDevice], 0);
  EXPECT_NEAR(risen[0].bytes[kFromDevice], bytes, 0.05 * bytes);
}

TEST_F(Identification, ItsAdviceIsAConfigurationThatCorrectsThePort) {
  const auto risen = risen_while_reading(3e9);
  const std::string text = views::risen_parts_text(risen) + views::verdict_text(*machine, port(), risen.at(0));
  EXPECT_THAT(text, HasSubstr("is mapped to socket1/stack2/part2"));
  machine = rig.surveyor().survey(config::parse_config(text, "f").topology);
  EXPECT_THAT(views::verdict_text(*machine, port(), risen.at(0)), HasSubstr("is right"));
}

TEST_F(Identification, ACorrectionTakesEvidenceThatOtherTrafficCannotGive) {
  const auto on_part = [](int part, double bytes) { return RisenPart{stack(1, 2), part, {bytes, 0}}; };
  EXPECT_EQ(doubt_about({on_part(5, 5e9), on_part(6, 1e9)}, port(), 0, false), "");
  EXPECT_EQ(doubt_about({on_part(5, 3e9), on_part(6, 1e9)}, port(), 0, false), "several parts moved alike");
  EXPECT_EQ(doubt_about({on_part(5, 1e9)}, port(), 1.1e9, true), "");
  EXPECT_EQ(doubt_about({on_part(5, 1e9)}, port(), 0.5e9, true), "the bytes do not agree");
  EXPECT_THAT(doubt_about({on_part(5, 1e9)}, port(), 9e9, false), HasSubstr("own counters show far more"));
  EXPECT_EQ(doubt_about({on_part(5, 9e9), on_part(2, 1e9)}, port(), 0, false), "the port's present part moved too");
  EXPECT_THAT(views::verdict_text(*machine, port(), on_part(1, 1e9)), HasSubstr("identify it next"));
}

}  // namespace
}  // namespace pciemon::test
