// The demo's outputs on a simulated clock, against the files beside this one. To accept a deliberate change, run the
// tests with PCIEMON_UPDATE_GOLDEN=1 and review the difference.

#include <fstream>
#include <sstream>

#include "host/version.h"
#include "support/rig.h"
#include "views/doctor_report.h"
#include "views/stat_report.h"
#include "views/topology_report.h"

namespace pciemon::test {
namespace {

void expect_golden(const std::string& name, const std::string& output) {
  const std::string path = PCIEMON_SOURCE_DIR "/tests/golden/" + name;
  if (std::getenv("PCIEMON_UPDATE_GOLDEN") != nullptr) {
    std::ofstream(path) << output;
    GTEST_SKIP() << "rewrote " << path;
  }
  std::ostringstream golden;
  golden << std::ifstream(path).rdbuf();
  EXPECT_EQ(output, golden.str()) << path;
}

class Golden : public testing::Test {
 protected:
  Golden() { rig.run(10s); }

  std::string stat_output(views::Format format) {
    views::StatReport report{.format = format, .simulated = true, .has_legend = true, .has_histogram = true};
    run::Tally tally(run::take_reading(rig.snapshot()), {});
    std::string text = report.header(tally);
    for (int second = 0; second < 2; ++second) {
      rig.run(1s);
      text += report.interval(tally.add(run::take_reading(rig.snapshot())), tally);
    }
    return text + report.summary(tally);
  }

  Rig rig{sim::make_demo_server};
};

TEST_F(Golden, Scrape) {
  std::string scrape = rig.scrape();
  const std::string build = fmt::format(R"(version="{}",revision="{}")", version(), revision());
  expect_golden("scrape.prom",
                scrape.replace(scrape.find(build), build.size(), R"(version="VERSION",revision="REVISION")"));
}

TEST_F(Golden, Topology) { expect_golden("topology.txt", views::topology_text(*rig.snapshot().machine, true)); }

TEST_F(Golden, TopologyAsJson) { expect_golden("topology.json", views::topology_json(*rig.snapshot().machine, true)); }

TEST_F(Golden, Doctor) { expect_golden("doctor.txt", views::doctor_text(rig.diagnose(), true)); }

TEST_F(Golden, Stat) { expect_golden("stat.txt", stat_output(views::Format::kText)); }

TEST_F(Golden, StatAsCsv) { expect_golden("stat.csv", stat_output(views::Format::kCsv)); }

}  // namespace
}  // namespace pciemon::test
