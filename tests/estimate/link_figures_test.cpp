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
  EXPECT_FALSE(rig.figure(drive.port).is_current);

  drive.is_readable = true;
  const run::Row afterwards = totals_after(500ms);
  EXPECT_EQ(afterwards.directions[kFromDevice].bytes, 512e6);
  EXPECT_EQ(afterwards.left_out, 0s);
  EXPECT_EQ(rig.figure(drive.port).bytes[kFromDevice], 512e6);
}

TEST_F(WithoutChannels, AnInterfaceThatIsRenamedOrAwayLosesNothingInSilence) {
  for (const bool has_an_index : {true, false}) {
    const auto show = [&](const std::string& name) {
      server.show_counter(nic, name);
      if (has_an_index) rig.board.sysfs.write("class/net/" + name + "/ifindex", "7");
      if (has_an_index) rig.board.sysfs.write("class/net/" + name + "/iflink", "7");
      rig.survey();
    };
    server.hide_counter(nic);
    show(fmt::format("eth-{}", has_an_index));
    server.move(nic, kFromDevice, 1e9);
    server.work(2s);
    run::Tally tally(server.look(), {{nic.port}, {}});
    server.work(2s);
    server.hide_counter(nic);
    rig.survey();
    server.work(10s);
    show(fmt::format("ens-{}", has_an_index));
    server.work(3s);
    tally.add(server.look());

    const run::Row row = tally.totals().ports.at(0).figure;
    EXPECT_EQ(row.left_out, has_an_index ? 0s : 11s);
    EXPECT_NEAR(row.directions[kFromDevice].bytes.value(), has_an_index ? 15e9 : 4e9, 1e3);
    EXPECT_NEAR(row.directions[kFromDevice].mean_bytes_per_second.value(), 1e9, 1e3);
    EXPECT_NEAR(row.directions[kFromDevice].peak_bytes_per_second.value(), 1e9, 1e3);
  }
}

TEST_F(WithoutChannels, LowReadingsInventNoBytesAndNoPeak) {
  nic.counted[kFromDevice] = 40e9;
  server.work(80s);
  const double before = rig.figure(nic.port).bytes[kFromDevice];
  for (const Duration length : {1s, 2s, 5s}) {
    for (const double scale : {0.25, 0.0}) {
      nic.low_answer = scale;
      server.work(length);
    }
    nic.low_answer.reset();
    server.work(5s);
  }
  EXPECT_EQ(rig.figure(nic.port).bytes[kFromDevice], before);
  EXPECT_EQ(rig.figure(nic.port).recent_peak_bytes_per_second(), 0);
}

TEST_F(WithoutChannels, TheTotalsMeanIsTheSumOfTheMeansWhenACardFallsSilent) {
  server.move(drive, kToDevice, 3e9);
  server.move(nic, kToDevice, 1e9);
  run::Tally tally(server.look(), {});
  server.work(2s);
  drive.is_readable = false;
  server.work(8s);
  tally.add(server.look());
  const run::Row total = tally.totals().total;
  EXPECT_NEAR(total.directions[kToDevice].mean_bytes_per_second.value(), 4e9, 1e3);
  EXPECT_NEAR(total.directions[kToDevice].bytes.value(), 16e9, 1e3);
  EXPECT_EQ(total.left_out, 8s);
}

TEST(LinkFigure, DoesNotJumpWhenItsNeighbourFallsOffTheSwitch) {
  WorkingCards server;
  const auto bays = server.add_switch("60:02.0", 2);
  WorkingCard& drive = server.add_below("60:02.0", bays[0], kDrive, "block");
  WorkingCard& nic = server.add_below("60:02.0", bays[1], kNic, "net");
  server.start();
  server.move(drive, kFromDevice, 100e6);
  server.move(nic, kFromDevice, 10e9);
  server.work(4s);
  server.rig.run(500ms);
  server.move(nic, kFromDevice, 0);
  server.rig.board.unplug(nic.address);
  server.rig.survey();
  server.work(5s);

  const LinkFigure& figure = server.rig.snapshot().figures_of(server.rig.port(drive.port)).back();
  EXPECT_EQ(figure.source, FigureSource::kChannel);
  EXPECT_NEAR(figure.bytes[kFromDevice], 900e6, 1e6);
  EXPECT_NEAR(figure.recent_peak_bytes_per_second().value(), 100e6, 1e6);
}

TEST(LinkFigure, OfARefutedStackHasNothingOfItsChannel) {
  WorkingCards server;
  WorkingCard& gpu = server.add("20:02.0", kGpu, "");
  WorkingCard& drive = server.add("40:02.0", kDrive, "block");
  server.rig.surveyor().recall_proofs_with([](const Machine& /*machine*/) {
    return Proofs{.wrong_stacks = {stack(0, 1), stack(0, 2)}};
  });
  server.start();
  for (WorkingCard* card : {&gpu, &drive}) server.move(*card, kToDevice, 1e9);
  run::Tally tally(server.look(), {});
  server.work(3s);
  tally.add(server.look());

  const std::string scrape = server.rig.scrape();
  for (const char* metric :
       {"pciemon_port_utilization", "pciemon_port_busy_seconds", "pciemon_port_peak", "pciemon_dma"})
    EXPECT_THAT(scrape, testing::Not(HasSubstr(metric)));
  const run::Totals totals = tally.totals();
  for (const run::PortTotals& port : totals.ports) EXPECT_THAT(port.flows, testing::Each(std::nullopt));
  EXPECT_EQ(totals.ports.at(0).left_out(), 3s);
  EXPECT_NEAR(totals.ports.at(1).figure.bytes(), 3e9, 1e3);
  EXPECT_FALSE(totals.total.has_figure()) << "the GPU's bytes are not known";
}

TEST(LinkFigure, OfAnEpycsCardLacksTheBytesOfADiskOnTheCpusOwnController) {
  WorkingCards server(sim::genoa(1));
  WorkingCard& nic = server.add("40:01.1", kNic, "net");
  server.rig.board.add(address("40:07.1"), {0x1022, 0x14a7, 0x060400, 5, 16});
  server.rig.board.plug(address("40:07.1"), address("4f:00.0"), {0x1022, 0x7901, 0x010601, 5, 16});
  WorkingCard& disk = server.count("0000:40/chipset", address("4f:00.0"), "block");
  server.start();
  nic.wire = disk.wire = {stack(0, 2), 0};
  server.move(nic, kFromDevice, 1e9);
  server.move(disk, kFromDevice, 500e6);
  run::Tally tally(server.look(), {});
  server.work(4s);
  tally.add(server.look());
  EXPECT_NEAR(tally.totals().total.directions[kFromDevice].bytes.value(), 6e9, 1e3);
  EXPECT_NEAR(server.rig.figure(nic.port).bytes[kFromDevice], 4e9, 1e3);
}

TEST(MmioReads, AreWithheldOnEveryPortOnceTheyAreAboutAsLargeAsTheDmaReads) {
  for (const auto& [processor, share, is_withheld] : {std::tuple{ice_lake(), 1.0, true},
                                                      {ice_lake(), 0.8, true},
                                                      {ice_lake(), 0.01, false},
                                                      {skylake(), 1.0, false}}) {
    Rig rig(processor);
    rig.add_drives(2);
    rig.counters.set_traffic(Rig::drive_wire(0), kDmaRead, {1e9});
    rig.counters.set_traffic(Rig::drive_wire(0), kMmioRead, {share * 1e9});
    rig.run(3s);
    EXPECT_EQ(rig.scrape().find("pciemon_mmio_read_bytes") == std::string::npos, is_withheld) << share;
  }
}

}  // namespace
}  // namespace pciemon::test
