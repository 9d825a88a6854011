#include <clocale>
#include <set>

#include "analysis/diagnosis.h"
#include "record/capture.h"
#include "runtime/environment.h"
#include "support/drives.h"
#include "views/columns.h"
#include "views/stat_records.h"
#include "views/status_json.h"
#include "views/top_screen.h"
#include "views/topology_report.h"

namespace pciemon::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

TEST(Csv, TextCannotBecomeAFormulaOrAnotherCell) {
  EXPECT_EQ(views::csv_text("eth0"), "eth0");
  EXPECT_EQ(views::csv_text("=1+1"), "'=1+1");
  EXPECT_EQ(views::csv_text(" @SUM(A1)"), "' @SUM(A1)");
  EXPECT_EQ(views::csv_text("-a,\"b\""), "\"'-a,\"\"b\"\"\"");
}

TEST(Columns, WideCharactersAreMeasuredAndNeverSplit) {
  if (std::setlocale(LC_CTYPE, "C.UTF-8") == nullptr) GTEST_SKIP() << "no C.UTF-8 locale";
  EXPECT_EQ(views::fit("eth0", 4), "eth0");
  EXPECT_EQ(views::fit("eth10", 4), "eth~");
  EXPECT_EQ(views::fit("\u7f51\u5361", 5), "\u7f51\u5361 ");
  EXPECT_EQ(views::fit("\u7f51\u5361\u7f51", 4), "\u7f51~ ");
  EXPECT_EQ(views::fit("\x1b", 2), "? ");
  std::setlocale(LC_CTYPE, "C");
}

TEST(Status, SurvivesJsonAndADaemonCannotSendEscapes) {
  Rig rig(sim::make_demo_server);
  rig.run(3s);
  analysis::Status status = analysis::describe(rig.snapshot(), true);
  EXPECT_EQ(views::status_to_json(views::status_from_json(views::status_to_json(status))),
            views::status_to_json(status));
  status.ports[0].name = "\x1b[2J";
  EXPECT_EQ(views::status_from_json(views::status_to_json(status)).ports[0].name, "\uFFFD[2J");
  EXPECT_THAT(error_of([] { views::status_from_json("{}"); }), HasSubstr("not the status of this release"));
}

TEST(Names, StayDistinctWhenTheyAreShortened) {
  std::set<std::string> shown;
  for (const char* name :
       {"socket0/stack1/part4", "socket0/stack11/part4", "socket0/stack1/part5", "the-long-name-of-uplink-a",
        "the-long-name-of-uplink-b", "slot 21 GH100 [H100 SXM5 80GB]", "slot 22 GH100 [H100 SXM5 80GB]"}) {
    EXPECT_EQ(views::fit_name(name, 16).size(), 16);
    EXPECT_TRUE(shown.insert(views::fit_name(name, 16)).second) << name;
  }
}

TEST(Top, HasEveryGpuOfABusyServerOnTheFirstScreen) {
  analysis::Status status;
  for (int number = 0; number < 8; ++number) {
    analysis::PortStatus& port = status.ports.emplace_back();
    for (const std::string name : {"nvme", "mlx5_", "eth", "nvidia"}) {
      const bool is_gpu = name == "nvidia";
      port.device_rows.push_back({.address = "",
                                  .name = name + std::to_string(number),

                                  .rank = is_gpu ? analysis::StatusRow::kAlwaysShown : analysis::StatusRow::kBusy});
    }
  }
  views::TopChoices choices;
  const auto lines = views::lay_out_top(status, "", choices, 120, 40);
  const auto is_of_a_gpu = [](const views::Line& line) {
    return !line.empty() && line[0].text.starts_with("  nvidia");
  };
  EXPECT_EQ(std::ranges::count_if(lines, is_of_a_gpu), 8);
}

TEST(Top, FitsEveryTerminal) {
  Rig rig(sim::make_demo_server);
  rig.run(3s);
  const analysis::Status status = analysis::describe(rig.snapshot(), true);
  for (const std::size_t columns : {44U, 60U, 76U, 80U, 110U, 250U}) {
    for (const std::size_t rows : {1U, 5U, 24U}) {
      views::TopChoices choices{.scroll = 99};
      const auto lines = views::lay_out_top(status, "", choices, columns, rows);
      EXPECT_EQ(lines.size(), rows);
      for (const auto& line : lines) {
        std::size_t width = 0;
        for (const auto& span : line) width += span.text.size();
        EXPECT_LE(width, columns);
      }
    }
  }
}

TEST(Tally, TotalsOfAShortRunIncludeWhatTheNextTurnWouldCredit) {
  Rig rig(with_registers(0x8f, 3));
  rig.add_drives(8);
  for (const Flow flow : {kDmaRead, kDmaWrite})
    rig.counters.set_traffic(Rig::drive_wire(7), flow, {.bytes_per_second = 2e9});
  rig.survey();
  run::Tally tally(run::take_reading(rig.snapshot()), {{"b8:00.0"}, {}});
  rig.run(1500ms);
  rig.sampler->flush();
  tally.add(run::take_reading(rig.snapshot()));
  const auto totals = tally.totals().ports;
  ASSERT_EQ(totals.size(), 1U);
  for (const auto& way : totals[0].figure.directions) EXPECT_NEAR(way.bytes.value(), 3e9, 0.003e9);
}

class SharedTally : public testing::Test {
 protected:
  SharedTally() {
    rig.add_drives(4);
    for (int part = 0; part < 4; ++part) {
      for (const Flow flow : {kDmaRead, kDmaWrite})
        rig.counters.set_traffic(Rig::drive_wire(part), flow, {.bytes_per_second = 2e9});
    }
    rig.survey();
  }
  std::vector<run::PortTotals> totals_after(Duration time) {
    rig.run(time);
    rig.sampler->flush();
    if (!tally) tally.emplace(start, analysis::Filter{});
    tally->add(run::take_reading(rig.snapshot()));
    return tally->totals().ports;
  }

  Rig rig{with_registers(0x8f, 3)};
  run::Reading start;
  std::optional<run::Tally> tally;
};

TEST_F(SharedTally, AFlowIsRightOrAbsentHoweverShortTheRun) {
  start = run::take_reading(rig.snapshot());
  for (int step = 1; step <= 30; ++step) {
    for (const auto& port : totals_after(10ms)) {
      for (const auto& way : port.figure.directions) {
        EXPECT_TRUE(way.mean_bytes_per_second || step < 20) << "a run of " << step << "0 ms has no figure";
        EXPECT_NEAR(way.mean_bytes_per_second.value_or(2e9), 2e9, 0.02e9);
      }
    }
  }
}

TEST_F(SharedTally, AStallLosesNothingWhileProxiesWatch) {
  start = run::take_reading(rig.snapshot());
  totals_after(500ms);
  rig.stall(6s);
  for (const auto& port : totals_after(1500ms)) {
    for (const auto& way : port.figure.directions) EXPECT_NEAR(way.bytes.value(), 16e9, 0.01e9);
  }
}

TEST(Tally, AStallWithoutProxiesIsLeftOutOfTheMeanAndNamed) {
  Drives rig(ice_lake(), 4);
  rig.settings.write_assist = false;
  for (int part = 0; part < 4; ++part) rig.set(part, kDmaRead, {.bytes_per_second = 2e9});
  rig.survey();
  run::Tally tally(run::take_reading(rig.snapshot()), {});
  rig.run(1s);
  rig.stall(6s);
  rig.run(1s);
  tally.add(run::take_reading(rig.snapshot()));
  for (const auto& port : tally.totals().ports)
    EXPECT_NEAR(port.figure.directions[kToDevice].mean_bytes_per_second.value(), 2e9, 0.02e9);
  EXPECT_THAT(views::StatReport{}.summary(tally), testing::ContainsRegex("6.. s were not counted"));
}

TEST(Top, SaysWhenNoPortMatches) {
  views::TopChoices choices{.filter = {{"nvme9"}, {}}};
  const auto lines = views::lay_out_top({.ports = {{.names = {"0000:40:01.0"}}}}, "", choices, 80, 24);
  EXPECT_THAT(lines.at(1).at(0).text, HasSubstr("No port matches"));
}

TEST(Capture, LeavesOutWhatIdentifiesAHost) {
  const sim::ManualClock clock;
  const std::shared_ptr server = sim::make_demo_server(clock);
  server->board.set(address("41:00.0"), "net/enx0c42a1b2c3d4/address", "0c:42:a1:b2:c3:d4");
  server->board.set(address("91:00.0"), "nvme/nvme0/serial", "S64FNE0R");
  server->board.procfs.write("sys/kernel/hostname", "db17");
  EXPECT_THAT(record::take_capture(server->board.sysfs, server->board.procfs,
                                   std::bind_front(&Environment::port_finder, simulated_environment(server)), true),
              AllOf(HasSubstr("enx000000000000"), Not(HasSubstr("a1b2")), Not(HasSubstr("a1:b2")),
                    Not(HasSubstr("S64F")), Not(HasSubstr("db17"))));
}

// Users keep captures, so this file of format 1 must open in every later version.
TEST(Capture, Format1StillOpens) {
  const Environment machine =
      captured_environment(record::load_capture(PCIEMON_SOURCE_DIR "/tests/captures/demo.json"));
  const std::string text = views::topology_text(*machine.surveyor().survey({}), machine.simulated);
  EXPECT_THAT(text, AllOf(HasSubstr("root port 0000:90:07.0: nvme3"),
                          HasSubstr("link Gen4 x2, slot 6, NARROWED from Gen4 x8")));
  EXPECT_THAT(error_of([] { record::parse_capture(R"({"format_version": 3})", "f"); }),
              HasSubstr("format 3, and this pciemon reads formats up to 2"));
  EXPECT_THAT(error_of([] { record::parse_capture("{\"format_ver", "f"); }),
              HasSubstr("f: not a capture that pciemon saved"));
}

std::vector<std::string> complaints(Rig& rig) {
  rig.run(1s);
  std::vector<std::string> found;
  for (const analysis::Finding& finding : rig.diagnose().findings) {
    if (finding.verdict == analysis::Finding::kWarning || finding.verdict == analysis::Finding::kFailure)
      found.push_back(finding.check + ": " + finding.text + " -> " + finding.remedy);
  }
  return found;
}

TEST(Doctor, AMissingDriverOnAnOldKernelIsTheKernelsFault) {
  Rig rig(sim::Processor{.model = 0xad, .units = {}});
  rig.board.procfs.write("sys/kernel/osrelease", "6.1.0-59-amd64");
  EXPECT_THAT(complaints(rig),
              testing::ElementsAre(AllOf(HasSubstr("kernel: "), HasSubstr("-> upgrade to Linux 6.8"))));
  rig.board.procfs.write("sys/kernel/osrelease", "6.12.1");
  EXPECT_THAT(complaints(rig), testing::ElementsAre(AllOf(HasSubstr("driver: "), HasSubstr("-> run 'modprobe"))));
}

TEST(Doctor, WarnsOfPcmAndOfBadLinksButNotOfAnIdleGpu) {
  Rig rig(sim::make_demo_server);
  rig.board.procfs.write("77/comm", "pcm-iio");
  rig.board.set_errors(address("41:00.0"), 3);  // harmless
  EXPECT_THAT(
      complaints(rig),
      testing::ElementsAre(HasSubstr("Intel PCM"), HasSubstr("eth1 in slot 6 (0000:c1:00.0): its link runs at Gen4 x2"),
                           HasSubstr("214 correctable")));
}

}  // namespace
}  // namespace pciemon::test
