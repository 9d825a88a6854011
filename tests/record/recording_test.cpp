#include "record/recording.h"

#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "record/perf_script.h"
#include "support/recorded.h"
#include "views/run_page.h"

namespace pciemon::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const run::SeriesKey kNicSeries{run::SeriesKind::kTraffic, "0000:40:01.0", kFromDevice};

const std::string& demo_recording() {
  static const std::string text = [] {
    Rig rig(sim::make_demo_server);
    rig.settings.details_on_request = true;
    return record_rig(rig, 20);
  }();
  return text;
}

std::string page_of(const run::Timeline& run) {
  const std::vector<views::RunReport> reports{{"run.pciemon", run}};
  return views::findings_text(reports) + views::run_page(reports);
}

TEST(Recording, ReadsBackWhole) {
  const run::Timeline run = read_text(demo_recording());
  EXPECT_EQ(run.title.command, "job");
  EXPECT_EQ(run.exit_status, 3);
  EXPECT_THAT(run.remarks, testing::IsEmpty());
  EXPECT_EQ(run.steps(), 20);
  EXPECT_NEAR(run.sum.of(kNicSeries).amount, 2 * 1250e6, 1e6);
  EXPECT_NEAR(run.sum.of({run::SeriesKind::kHost, "socket1", kDramRead}).amount, 2 * 14e9, 1e9);
  EXPECT_EQ(run.paths.at("0000:c0:01.0").hops.at(0).mode, "Gen4 x2");
}

TEST(Recording, TheStepsOfAPortThatTakesTurnsAddUpToItsTotal) {
  Rig rig(with_registers(0xcf));
  rig.add_drives(8);
  for (int part = 0; part < 8; ++part)
    rig.counters.set_traffic(Rig::drive_wire(part), kDmaRead, sim::bursts(3e9, 0.31, 0.1));
  const run::Timeline run = read_text(record_rig(rig, 100));
  double recorded = 0;
  double counted = 0;
  for (int part = 0; part < 8; ++part) {
    recorded += run.sum.of({run::SeriesKind::kTraffic, Rig::drive_port(part), kToDevice}).amount;
    counted += rig.flow(Rig::drive_port(part), kDmaRead).estimate.amount;
  }
  EXPECT_NEAR(recorded / counted, 1, 0.001);
}

// The simulated drives have no counters of their own, which would double the columns of the ports.
TEST(RecordingSweep, AnHourOfEightyBusyPortsLeavesRoomForTheirDevicesWithin100MB) {
  const auto size_of = [](int steps) {
    Rig rig([](const Clock& clock) { return sim::make_dense_server(clock, 2); });
    rig.settings.details_on_request = true;
    return static_cast<double>(record_rig(rig, steps).size());
  };
  const double hour = (size_of(60) - size_of(30)) / 30 * 36'000;
  std::printf("%.1f MB an hour\n", hour / 1e6);
  EXPECT_LT(2 * hour, 100e6);
}

TEST(Recording, OpensWhereverItIsCut) {
  const std::string& text = demo_recording();
  std::size_t steps = 0;
  for (std::size_t length = text.find('\n'); length + 2 < text.size(); length += 997) {
    const run::Timeline run = read_text(text.substr(0, length));
    EXPECT_GE(run.steps(), std::exchange(steps, run.steps()));
    EXPECT_THAT(run.remarks.back(), HasSubstr("cut short"));
    EXPECT_THAT(page_of(run), HasSubstr("cut short"));
  }
  EXPECT_GE(steps, 18);
}

TEST(Recording, AGarbledDigitLosesItsStepAndGivesNoWrongNumber) {
  std::mt19937 random(demo_recording().size());
  const std::size_t header = demo_recording().find('\n') + 1;
  for (int trial = 0; trial < 30; ++trial) {
    std::string text = demo_recording();
    const std::size_t digit = text.find_first_of("12345678", header + random() % (text.size() - header - 100));
    ++text[digit];
    const run::Timeline run = read_text(text);
    EXPECT_THAT(run.remarks, testing::Contains(HasSubstr("Damaged lines")));
    for (std::size_t step = 0; step < run.steps(); ++step) {
      const float rate = run.series.at(kNicSeries)[step];
      EXPECT_TRUE(std::isnan(rate) || (rate == 1250e6F && run.seconds_of(step) < 0.11)) << rate;
    }
  }
}

TEST(Recording, ADamagedPathCostsNoPort) {
  std::string text = demo_recording();
  ++text[text.find(R"("port":"0000:40:01.0")")];
  EXPECT_EQ(read_text(text).paths.at("0000:40:01.0").name(), "eth0");
}

TEST(RecordingSweep, TooManySamplesDoNotCutTheTimeline) {
  std::string text = demo_recording();
  std::string samples;
  for (int line = 0; line < 350; ++line) {
    Json functions = Json::array();
    for (int i = 0; i < 1000; ++i)
      functions.push_back({{"name", std::to_string(i)}, {"program", std::to_string(line)}, {"counts", Json::array()}});
    samples += record::checked_line(Json{{"samples", functions}}.dump());
  }
  const run::Timeline run = read_text(text.insert(text.find('\n') + 1, samples));
  EXPECT_EQ(run.steps(), 20);
  EXPECT_THAT(run.remarks, ElementsAre(HasSubstr("more CPU samples")));
}

TEST(Recording, WindowsLineEndsChangeNothing) {
  std::string text;
  for (const char c : demo_recording()) text += c == '\n' ? "\r\n" : std::string(1, c);
  EXPECT_EQ(page_of(read_text(text)), page_of(read_text(demo_recording())));
}

TEST(Recording, ANewerFormatOrAnotherFileIsNamed) {
  EXPECT_THAT(error_of([] { read_text(R"({"format_version": 4})"); }),
              HasSubstr("of format 4, and this pciemon reads"));
  EXPECT_THAT(error_of([] { read_text(R"({"format_version": 1})"); }), HasSubstr("run.pciemon: not a recording"));
  EXPECT_THAT(error_of([] { read_text(std::string(5'000'000, '[')); }),
              HasSubstr("run.pciemon: it goes beyond the limit"));
}

TEST(Recording, ManyColumnsAfterManyStepsCannotExhaustMemory) {
  std::string text = demo_recording().substr(0, demo_recording().find('\n') + 1);
  for (int step = 1; step <= 5000; ++step)
    text += record::checked_line(
        Json{{"from", step - 1}, {"until", step}, {"layout", 0}, {"values", Json::array()}}.dump());
  std::vector<std::string> columns(100'000);
  for (std::size_t i = 0; i < columns.size(); ++i) columns[i] = std::to_string(i);
  const run::Timeline run = read_text(text + record::checked_line(Json{{"columns", columns}, {"layout", 1}}.dump()));
  EXPECT_EQ(run.steps(), 5000);
  EXPECT_TRUE(run.series.empty());
  EXPECT_THAT(run.remarks.front(), HasSubstr("left out: 1."));
}

std::vector<std::string> words_of(std::string_view line) {
  const auto sample = record::parse_perf_script_line(line);
  if (!sample) return {};
  return {sample->function.program, std::to_string(sample->cpu), std::to_string(sample->time.time_since_epoch() / 1ms),
          sample->function.name};
}

TEST(PerfScript, Lines) {
  EXPECT_THAT(words_of("     fio [003]  12.500100:  ffffffff81000000 do_syscall_64 ([kernel.kallsyms])"),
              ElementsAre("fio", "3", "12500", "do_syscall_64 [kernel]"));
  EXPECT_THAT(
      words_of("a [1] b: c [108] 7.250100:  55d0 std::function<void (int)>::operator() (/opt/a (1)/x (deleted))"),
      ElementsAre("a [1] b: c", "108", "7250", "std::function<void (int)>::operator()"));
  EXPECT_THAT(words_of(" python3 [000] 1.000100:  55d0 [unknown] (/usr/bin/python3.11)"),
              ElementsAre("python3", "0", "1000", "[no symbol, in python3.11]"));
  EXPECT_THAT(words_of(" swapper [001] 1.000100:  ffff default_idle ([kernel.kallsyms])"), ElementsAre());
  EXPECT_THAT(words_of(" swapper [001] 1.000100:  ffff nvme_irq ([kernel.kallsyms])"),
              ElementsAre("swapper", "1", "1000", "nvme_irq [kernel]"));
  EXPECT_THAT(words_of("Warning: [x] lost: 3"), ElementsAre());
}

}  // namespace
}  // namespace pciemon::test
