#include "support/working_cards.h"
#include "views/stat_report.h"

namespace pciemon::test {
namespace {

using testing::HasSubstr;

// No IIO counters, as on an AMD host: a drive and a network card on root ports, and a switch with a drive and a GPU.
class WithoutChannels : public testing::Test {
 protected:
  static pci::Address add_switch(Rig& rig) {
    const pci::Address upstream = rig.add_card("60:02.0", sim::bridge(4, 16));
    for (const std::uint8_t leg : {std::uint8_t{0}, std::uint8_t{1}}) {
      rig.board.plug(upstream, {{0, 0x62}, leg, 0}, sim::bridge(4, 16));
      rig.board.plug({{0, 0x62}, leg, 0}, {{0, static_cast<std::uint8_t>(0x63 + leg)}, 0, 0}, leg == 0 ? kDrive : kGpu);
    }
    return address("63:00.0");
  }

  WithoutChannels() { server.start(); }

  WorkingCards server{sim::Processor{.units = {}}};
  Rig& rig = server.rig;
  WorkingCard& drive = server.add("20:02.0", kDrive, "block");
  WorkingCard& nic = server.add("40:02.0", kNic, "net");
  WorkingCard& behind_switch = server.count("0000:60:02.0", add_switch(rig), "block");
};

TEST_F(WithoutChannels, APortHasUtilisationPeakAndBusyTimeFromItsCardsOwnCount) {
  server.work(6s);
  server.move(drive, kFromDevice, 0.75 * kDriveLineRate);
  server.work(4s);
  const LinkFigure& figure = rig.figure(drive.port);
  EXPECT_EQ(figure.source, FigureSource::kOwnCounts);
  EXPECT_NEAR(figure.utilization[kFromDevice].recent_peak.value(), 0.75, 0.001);
  EXPECT_THAT(figure.utilization[kFromDevice].samples, testing::ElementsAre(60, 0, 0, 0, 0, 0, 0, 40, 0, 0));
  EXPECT_EQ(std::tuple(figure.busy, figure.watched), std::tuple(4s, 10s));
  EXPECT_THAT(rig.scrape(),
              HasSubstr(R"(pciemon_link_busy_seconds_total{port="0000:20:02.0",address="0000:21:00.0"} 4)"));
}

TEST_F(WithoutChannels, ACardBehindASwitchHasAFigureAndTheUplinkSaysWhyItHasNone) {
  run::Tally tally(server.look(), {});
  server.move(behind_switch, kToDevice, 0.4 * kDriveLineRate);
  server.work(3s);
  tally.add(server.look());
  const run::PortTotals port = tally.totals().ports.at(2);
  EXPECT_FALSE(port.figure.has_figure());
  const run::Row::OneWay& of_card = port.devices.at(0).directions[kToDevice];
  EXPECT_NEAR(of_card.mean_utilization.value(), 0.4, 0.001);
  EXPECT_NEAR(of_card.peak_bytes_per_second.value(), 0.4 * kDriveLineRate, 1e3);
  EXPECT_THAT(of_card.shares_of_bands(), testing::ElementsAre(0, 0, 0, 0, 0, 1, 0, 0, 0, 0));
  EXPECT_NEAR(tally.totals().total.directions[kToDevice].bytes.value(), 1.2 * kDriveLineRate, 1e3);
  EXPECT_THAT(views::StatReport{}.summary(tally), HasSubstr("has no count of its own."));
}

TEST_F(WithoutChannels, ADriverThatCountsEveryTwoSecondsHasNoFalsePeak) {
  server.work(10s, 100ms);
  for (int update = 0; update < 10; ++update) {
    server.work(1900ms, 100ms);
    nic.counted[kFromDevice] += 2e9;
    server.work(100ms, 100ms);
  }
  EXPECT_NEAR(rig.figure(nic.port).recent_peak_bytes_per_second().value(), 1e9, 1e3);
}

TEST_F(WithoutChannels, WhatADriveMovesWhileItCannotBeReadComesLaterOrIsLeftOut) {
  run::Tally tally(server.look(), {{drive.port}, {}});
  const auto totals_after = [&](Duration time) {
    server.work(time, 500ms);
    tally.add(server.look());
    return tally.totals().ports.at(0).figure;
  };
  totals_after(1s);
  drive.is_readable = false;
  drive.counted[kFromDevice] += 512e6;
  const run::Row meanwhile = totals_after(1500ms);
  EXPECT_EQ(meanwhile.directions[kFromDevice].bytes, std::nullopt);
  EXPECT_EQ(meanwhile.left_out, 1500ms);
  EXPECT_EQ(rig.figure(drive.port).bytes, std::nullopt);

  drive.is_readable = true;
  const run::Row afterwards = totals_after(500ms);
  EXPECT_EQ(afterwards.directions[kFromDevice].bytes, 512e6);
  EXPECT_EQ(afterwards.left_out, 0s);
  EXPECT_EQ(rig.figure(drive.port).bytes.value()[kFromDevice], 512e6);
}

}  // namespace
}  // namespace pciemon::test
