#include "support/recorded.h"
#include "support/working_cards.h"
#include "views/run_report.h"

namespace pciemon::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

// Four drives that share a stack, at 1, 2, 3 and 4 GB/s.
class FourDrives {
 public:
  explicit FourDrives(const sim::Processor& processor = ice_lake()) : server(processor) {
    for (int device = 2; device < 6; ++device) server.add(fmt::format("20:0{}.0", device), kDrive, "block");
  }

  // The totals of `stat`, and those of `report`.
  std::array<run::Totals, 2> run_for_five_seconds(const analysis::Filter& filter = {}) {
    server.start();
    for (int part = 0; part < 4; ++part) {
      WorkingCard& card = server.cards.at(static_cast<std::size_t>(part));
      card.wire = {stack(0, 1), part};
      server.move(card, kFromDevice, (part + 1) * 1e9);
    }
    server.work(2s);
    std::string text;
    record::RecordingWriter writer([&](std::string_view lines) { text += lines; }, {}, server.look());
    run::Tally tally(server.look(), filter);
    for (int step = 0; step < 50; ++step) {
      server.rig.run(100ms);
      writer.add(server.look());
    }
    tally.add(server.look());
    const run::Timeline recorded = read_text(text);
    return {tally.totals(), totals_of(recorded.paths, recorded.sum, filter)};
  }

  WorkingCards server;
};

double bytes_from_devices(const run::Row& row) { return row.directions[kFromDevice].bytes.value(); }

TEST(Totals, HaveTheDrivesOfAStackThatIsCountedWholeOnce) {
  FourDrives drives;
  drives.server.rig.topology_settings.sharing = false;
  for (const run::Totals& totals : drives.run_for_five_seconds()) {
    EXPECT_NEAR(bytes_from_devices(totals.total), 50e9, 1e6);
    EXPECT_NEAR(bytes_from_devices(totals.ports.at(0).figure), 5e9, 1e6);
    EXPECT_EQ(totals.ports.at(0).path.included_in, "socket0/stack1/all");
  }
}

TEST(Totals, HaveUnmappedDrivesOnce) {
  FourDrives drives(sim::Processor{.has_die_files = false});
  for (const run::Totals& totals : drives.run_for_five_seconds()) {
    EXPECT_NEAR(bytes_from_devices(totals.total), 50e9, 0.05e9);
    EXPECT_EQ(totals.ports.at(0).path.included_in, "unattributed");
  }
}

TEST(Totals, OfAFilterThatHidesTheStackAreThoseOfTheDrives) {
  FourDrives drives;
  drives.server.rig.topology_settings.sharing = false;
  for (const run::Totals& totals : drives.run_for_five_seconds({{"21:00.0", "22:00.0"}, {}}))
    EXPECT_NEAR(bytes_from_devices(totals.total), 15e9, 1e6);
}

TEST(Totals, OfARecordingLackNothingWhenTurnsAreFurtherApartThanSteps) {
  FourDrives drives;
  drives.server.rig.settings.write_assist = false;
  drives.server.rig.settings.peer_to_peer = true;
  for (const run::Totals& totals : drives.run_for_five_seconds()) {
    EXPECT_NEAR(bytes_from_devices(totals.total), 50e9, 0.05e9);
    EXPECT_EQ(totals.total.left_out, 0s);
  }
}

// The daemon hangs in the middle of a check, and the whole burst passes meanwhile.
TEST(Totals, SayNothingRatherThanZeroOfABurstThatFellIntoACheck) {
  FourDrives drives;
  WorkingCards& server = drives.server;
  server.start();
  server.work(2s);
  std::set<std::optional<double>> megabytes;
  for (int number = 0; number < 900; ++number) {
    run::Tally tally(server.look(), {{server.cards[2].port}, {}});
    server.rig.run(1ms);
    server.move(server.cards[2], kToDevice, 4e9);
    server.rig.stall(16ms);
    server.move(server.cards[2], kToDevice, 0);
    server.rig.run(24ms);
    tally.add(server.look());
    const auto bytes = tally.totals().ports.at(0).flows[kDmaRead];
    megabytes.insert(bytes ? std::optional(std::round(*bytes / 1e6)) : std::nullopt);
  }
  EXPECT_THAT(megabytes, testing::AllOf(Contains(std::nullopt), Contains(64), testing::Not(Contains(0))));
}

TEST(Report, SaysThatReadingsCameLate) {
  Rig rig(sim::make_demo_server);
  rig.survey();
  std::string text;
  record::RecordingWriter writer([&](std::string_view lines) { text += lines; }, {}, rig.look());
  for (int step = 0; step < 5; ++step) {
    rig.run(1400ms);
    writer.add(rig.look());
  }
  EXPECT_THAT(explain(read_text(text)).remarks, Contains(HasSubstr("Readings came late for 7.0 of the 7.0 s")));
}

// Written by the release that had format 1, with `sharing: false`.
TEST(Report, OfFormat1HasNoByteTwiceAndKeepsItsFaults) {
  const run::Timeline recorded = record::load_recording(PCIEMON_SOURCE_DIR "/tests/recordings/whole-stacks.pciemon");
  const views::RunReport report("run", recorded, {{}, 1});
  double of_channels = 0;
  for (const run::PortTotals& port : report.totals.ports) {
    EXPECT_EQ(port.path.included_in, port.path.name().starts_with("nvme") ? "socket1/stack2/all" : "");
    if (port.path.source == FigureSource::kChannel) of_channels += bytes_from_devices(port.figure);
  }
  EXPECT_GT(of_channels, 1e9);
  EXPECT_NEAR(bytes_from_devices(report.totals.total), of_channels, 1);
  EXPECT_THAT(report.explanation.remarks, Contains(HasSubstr("214 correctable errors")));
}

}  // namespace
}  // namespace pciemon::test
