#include "analysis/status.h"
#include "host/whole_file.h"
#include "record/mapping_state.h"
#include "support/working_cards.h"
#include "views/stat_report.h"
#include "views/top_screen.h"
#include "views/topology_report.h"

#include <filesystem>

namespace pciemon::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

// A network card, a drive and a GPU, each alone on its stack.
class ThreeCards : public testing::Test {
 protected:
  [[nodiscard]] Trust trust(const WorkingCard& card) const { return server.rig.port(card.port).trust; }

  run::Totals totals_of_next(Duration time) {
    run::Tally tally(server.look(), {});
    server.work(time);
    tally.add(server.look());
    return tally.totals();
  }

  WorkingCards server{with_registers(0xaf)};
  Rig& rig = server.rig;
  WorkingCard& nic = server.add("20:02.0", kNic, "net");
  WorkingCard& drive = server.add("40:02.0", kDrive, "block");
  WorkingCard& gpu = server.add("60:02.0", kGpu, "");
};

class WrongTable : public ThreeCards {
 protected:
  // The network card is where the table has the GPU, and the GPU is where it has nothing.
  WrongTable() {
    server.start();
    nic.wire = std::exchange(gpu.wire, {stack(0, 7), 0});
    server.work(7s);
    server.move(nic, kFromDevice, 2834e6);
    server.move(drive, kFromDevice, 2e9);
    server.move(gpu, kFromDevice, 4e9);
    server.work(20s);
  }
};

TEST_F(WrongTable, APortThatLacksItsCardsBytesHasTheCardsOwnWithin20Seconds) {
  const LinkFigure& figure = rig.figure(nic.port);
  EXPECT_EQ(std::tuple(figure.source, figure.trust), std::tuple(FigureSource::kOwnCounts, Trust::kDoubted));
  EXPECT_NEAR(figure.bytes_per_second[kFromDevice].value(), 2834e6, 1e3);
  EXPECT_THAT(rig.scrape(), AllOf(Not(HasSubstr("pciemon_dma_write_bytes_total{port=\"" + nic.port)),
                                  Not(HasSubstr("pciemon_port_watched_seconds_total{port=\"" + nic.port)),
                                  HasSubstr(R"(source="own",trust="doubted")")));
}

TEST_F(WrongTable, TheOtherUnconfirmedPortsLoseTheirCountsAndTheTotalKeepsThem) {
  EXPECT_EQ(rig.figure(gpu.port).source, FigureSource::kNone);
  EXPECT_EQ(rig.figure(drive.port).source, FigureSource::kOwnCounts);
  EXPECT_NEAR(totals_of_next(5s).total.directions[kFromDevice].mean_bytes_per_second.value(), 8834e6, 1e3);
}

TEST_F(WrongTable, EveryViewSaysSo) {
  run::Tally tally(server.look(), {});
  server.work(1s);
  tally.add(server.look());
  EXPECT_THAT(views::StatReport{}.summary(tally), HasSubstr("own, CPU doubted"));
  views::TopChoices choices;
  std::string screen;
  for (const views::Line& line : views::lay_out_top(analysis::describe(rig.snapshot(), true), "", choices, 120, 30)) {
    for (const views::Span& span : line) screen += span.text;
  }
  EXPECT_THAT(screen, AllOf(HasSubstr("may be another port's"), HasSubstr("own?")));
  EXPECT_THAT(views::topology_text(*rig.last_survey(), true), HasSubstr("DOUBTED"));
  EXPECT_THAT(rig.diagnose().findings,
              testing::Contains(testing::Field(&analysis::Finding::text, HasSubstr("do not fit"))));
}

TEST_F(WrongTable, TheDoubtOutlastsAnIdleHourAndARestart) {
  for (WorkingCard& card : server.cards) server.move(card, kFromDevice, 0);
  server.work(1h, 5s);
  EXPECT_EQ(trust(gpu), Trust::kDoubted);

  const std::string folder = testing::TempDir() + "pciemon-doubt-" + std::to_string(::getpid());
  std::filesystem::create_directory(folder);
  replace_file(record::mapping_state_path(folder), record::mapping_state_text(rig.survey(), rig.board.procfs), "");
  const Machine& machine = rig.survey();
  EXPECT_EQ(record::load_mapping_state(folder, machine, rig.board.procfs), machine.traffic_findings);
  std::filesystem::remove_all(folder);
}

TEST_F(WrongTable, ASettingGivesOnePortItsCountsBackAndNoOther) {
  rig.topology_settings.ports[address(nic.port)] = {.stack = nic.wire.stack, .part = nic.wire.part};
  rig.topology_settings.ports[address(gpu.port)] = {.stack = gpu.wire.stack, .part = gpu.wire.part};
  rig.survey();
  server.work(2s);
  EXPECT_NEAR(rig.flow(gpu.port, kDmaWrite).bytes_per_second.value(), 4e9, 1e3);
  EXPECT_EQ(trust(gpu), Trust::kUnconfirmed);
  EXPECT_EQ(trust(drive), Trust::kDoubted);
}

TEST_F(ThreeCards, AFastCardOnASlowCardsStackIsNeverShownThereAndIsFound) {
  server.start();
  std::swap(nic.wire, drive.wire);
  for (int change = 0; change < 30; ++change) {
    server.move(nic, kFromDevice, change % 2 == 0 ? 15e9 : 9e9);
    server.move(drive, kFromDevice, change % 3 == 0 ? 1e9 : 3e9);
    for (int second = 0; second < 6; ++second) {
      server.work(1s);
      EXPECT_LT(rig.figure(drive.port).bytes_per_second[kFromDevice], 7.9e9);
    }
  }
  for (const WorkingCard* card : {&nic, &drive}) {
    EXPECT_EQ(rig.port(card->port).stack, card->wire.stack);
    EXPECT_EQ(trust(*card), Trust::kConfirmed);
  }
  EXPECT_NEAR(rig.flow(nic.port, kDmaWrite).bytes_per_second.value(), 9e9, 1e3);
}

TEST_F(ThreeCards, WriteZeroesCauseNoLastingDoubt) {
  server.start();
  server.claim(drive, kToDevice, 5e9);
  server.work(20s);
  EXPECT_EQ(trust(drive), Trust::kDoubted);
  server.claim(drive, kToDevice, 0);
  server.work(40s);
  for (const WorkingCard& card : server.cards) EXPECT_EQ(rig.figure(card.port).source, FigureSource::kChannel);
}

TEST_F(ThreeCards, PeerTrafficCausesNoDoubt) {
  server.start();
  server.work(7s);
  server.claim(nic, kFromDevice, 5e9);
  rig.counters.set_traffic(nic.wire, kPeerWrite, {5e9});
  rig.counters.set_traffic(gpu.wire, kWrittenByPeer, {5e9});
  for (int second = 0; second < 60; ++second) {
    server.work(1s);
    ASSERT_NE(trust(nic), Trust::kDoubted) << second;
  }
  EXPECT_NEAR(rig.figure(nic.port).bytes_per_second[kFromDevice].value(), 5e9, 0.1e9);
}

TEST_F(ThreeCards, PeerTrafficThatCannotBeCountedCausesNoLastingDoubt) {
  rig.topology_settings.sharing = false;
  server.start();
  server.claim(nic, kFromDevice, 5e9);
  rig.counters.set_traffic(nic.wire, kPeerWrite, {5e9});
  server.work(20s);
  EXPECT_NEAR(rig.figure(nic.port).bytes_per_second[kFromDevice].value(), 5e9, 1e3);
  server.claim(nic, kFromDevice, 0);
  server.work(40s);
  EXPECT_EQ(trust(gpu), Trust::kUnconfirmed);
}

TEST_F(ThreeCards, ADoubtIsDroppedOnceTheCounterHasTheCardsBytes) {
  server.start();
  server.claim(nic, kFromDevice, 5e9);
  server.work(20s);
  EXPECT_EQ(trust(gpu), Trust::kDoubted);
  server.move(nic, kFromDevice, 1e9);
  server.work(25s);
  EXPECT_EQ(trust(gpu), Trust::kUnconfirmed);
}

TEST(Doubt, IsNotRaisedByTrafficInsideASwitch) {
  WorkingCards server;
  const pci::Address upstream = server.rig.add_card("20:02.0", sim::bridge(4, 16));
  for (const std::uint8_t leg : {std::uint8_t{0}, std::uint8_t{1}}) {
    server.rig.board.plug(upstream, {{0, 0x22}, leg, 0}, sim::bridge(4, 16));
    server.rig.board.plug({{0, 0x22}, leg, 0}, {{0, static_cast<std::uint8_t>(0x23 + leg)}, 0, 0},
                          leg == 0 ? kNic : kGpu);
  }
  WorkingCard& nic = server.count("0000:20:02.0", address("23:00.0"), "net");
  server.start();
  server.claim(nic, kFromDevice, 5e9);
  server.work(60s);
  EXPECT_EQ(server.rig.port(nic.port).trust, Trust::kUnconfirmed);
}

TEST(Doubt, IsNotRaisedByBurstsThatFallBetweenTurns) {
  WorkingCards server(with_registers(0xaf));
  server.rig.settings.write_assist = false;
  for (int device = 2; device < 10; ++device) server.add(fmt::format("20:0{}.0", device), kDrive, "block");
  server.start();
  for (int burst = 0; burst < 200; ++burst) {
    server.move(server.cards.front(), kFromDevice, 7e9);
    server.rig.run(40ms);
    server.move(server.cards.front(), kFromDevice, 0);
    server.work(5s);
    ASSERT_THAT(server.rig.last_survey()->traffic_findings.doubts, testing::IsEmpty()) << burst;
  }
}

}  // namespace
}  // namespace pciemon::test
