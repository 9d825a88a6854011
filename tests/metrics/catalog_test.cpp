#include <fmt/format.h>

#include <filesystem>
#include <fstream>
#include <regex>
#include <set>

#include "analysis/link_faults.h"
#include "config/yaml_value.h"
#include "metrics/exposition.h"
#include "model/rates.h"
#include "support/rig.h"

namespace pciemon::test {
namespace {

std::string project_file(const std::string& path) { return config::read_small_file(PCIEMON_SOURCE_DIR "/" + path); }

// Every metric, in the order of the scrape.
std::vector<metrics::Family> catalog() {
  const Snapshot empty{.machine = std::make_shared<Machine>()};
  std::vector<metrics::Family> declared;
  metrics::collect({empty, {}}, [&](const metrics::Families& families) {
    declared.insert(declared.end(), families.all().begin(), families.all().end());
  });
  return declared;
}

const std::vector<metrics::Family> kCatalog = catalog();

std::string reference_row(const metrics::Family& metric) {
  const char* type = metric.type == prometheus::MetricType::Counter ? "counter"
                     : metric.type == prometheus::MetricType::Gauge ? "gauge"
                                                                    : "histogram";
  return fmt::format("| `{}` | {} | {} | {} |\n", metric.name, type, join(metric.label_names, ", "), metric.help);
}

TEST(Catalog, TheReferenceListsEveryMetricAsDeclared) {
  const std::string head = "| Metric | Type | Labels | Meaning |\n|---|---|---|---|\n";
  std::string table = head;
  for (const auto& metric : kCatalog) table += reference_row(metric);
  std::string page = project_file("docs/metrics.md");
  const std::size_t start = page.find(head);
  ASSERT_NE(start, std::string::npos);
  const std::size_t length = page.find("\n\n", start) + 1 - start;
  if (std::getenv("PCIEMON_UPDATE_GOLDEN") != nullptr) {
    std::ofstream(PCIEMON_SOURCE_DIR "/docs/metrics.md") << page.replace(start, length, table);
    GTEST_SKIP() << "rewrote the table";
  }
  EXPECT_TRUE(page.substr(start, length) == table) << "run this with PCIEMON_UPDATE_GOLDEN=1, which rewrites the table";
}

// The labels that a selector on this metric may use.
std::set<std::string> labels_of(std::string name) {
  std::set<std::string> labels{"job", "instance"};
  for (const std::string suffix : {"_bucket", "_sum", "_count"}) {
    if (!name.ends_with("_ratio" + suffix)) continue;
    name.resize(name.size() - suffix.size());
    labels.insert("le");
  }
  const auto metric = std::ranges::find(kCatalog, name, &metrics::Family::name);
  if (metric == kCatalog.end()) return {};
  labels.insert(metric->label_names.begin(), metric->label_names.end());
  return labels;
}

TEST(Catalog, RulesDashboardsAndManualUseOnlyDeclaredMetricsAndLabels) {
  std::vector<std::string> files{"README.md"};
  for (const std::string folder : {"config", "dashboards", "docs"}) {
    for (const auto& entry : std::filesystem::directory_iterator(PCIEMON_SOURCE_DIR "/" + folder)) {
      const std::string name = entry.path().filename();
      if (name.ends_with(".yaml") || name.ends_with(".json") || name.ends_with(".md"))
        files.push_back(fmt::format("{}/{}", folder, name));
    }
  }
  const std::regex selector(R"([^:\w](pciemon_\w+)(\{[^}]*\})?)");
  const std::regex matcher(R"((\w+)(=~|!~|!=|=)\\?")");
  int uses = 0;
  for (const auto& file : files) {
    const std::string text = project_file(file);
    for (std::sregex_iterator use(text.begin(), text.end(), selector), end; use != end; ++use, ++uses) {
      const auto labels = labels_of((*use)[1]);
      EXPECT_FALSE(labels.empty()) << file << " uses " << (*use)[1];
      const std::string matchers = (*use)[2];
      for (std::sregex_iterator match(matchers.begin(), matchers.end(), matcher); match != end; ++match) {
        EXPECT_TRUE(labels.contains((*match)[1])) << file << " uses " << (*use)[0];
      }
    }
  }
  EXPECT_GT(uses, 100);
}

TEST(Catalog, NoRuleOrPanelUsesMmioReads) {
  for (const char* file :
       {"config/recording-rules.yaml", "config/alerts.yaml", "dashboards/fleet.json", "dashboards/host.json"}) {
    EXPECT_THAT(project_file(file), testing::Not(testing::HasSubstr("pciemon_mmio_read"))) << file;
  }
}

// PromQL cannot call lib/analysis, so these hold its copies of the judgements to the originals.
TEST(Rules, AddUpTheFlowsOfEachDirectionAsTheViewsDo) {
  const YAML::Node rules = YAML::Load(project_file("config/recording-rules.yaml"))["groups"][0]["rules"];
  for (const Direction direction : kDirections) {
    const YAML::Node rule = rules[static_cast<std::size_t>(direction)];
    EXPECT_EQ(rule["labels"]["direction"].as<std::string>(), kDirectionNames.at(direction));
    for (const Flow flow : kFlows) {
      const std::string counter = fmt::format("pciemon_{}_bytes_total", kFlowNames.at(flow));
      EXPECT_EQ(rule["expr"].as<std::string>().find(counter) != std::string::npos, travels(flow, direction)) << counter;
    }
  }
}

TEST(Rules, UseTheLimitsOfTheAnalysis) {
  EXPECT_THAT(project_file("config/alerts.yaml"),
              testing::HasSubstr(fmt::format("capacity_bytes_per_second / 4 * {}\n", kSaturatedShare)));
}

TEST(Exposition, ACounterOfAPetabyteKeepsEveryDigit) {
  Rig rig(sim::make_demo_server);
  rig.run(1s);
  Snapshot snapshot = rig.snapshot();
  snapshot.channels.front().flows[kDmaRead]->bytes = 1'234'567'890'123'457;
  EXPECT_THAT(metrics::render({snapshot, {}}), testing::HasSubstr("} 1234567890123457\n"));
}

TEST(Catalog, TheHelpSaysWhoseReadsAndWritesTheyAre) {
  const auto help = [](const char* name) { return std::ranges::find(kCatalog, name, &metrics::Family::name)->help; };
  EXPECT_THAT(help("pciemon_dma_write_bytes_total"), testing::HasSubstr("disk read, NIC receive, download from a GPU"));
  EXPECT_THAT(help("pciemon_dma_read_bytes_total"), testing::HasSubstr("disk write, NIC transmit, upload to a GPU"));
}

TEST(Demo, HasOneRowForEachPortWithItsNameRatesAndShareOfCapacity) {
  Rig rig(sim::make_demo_server);
  rig.run(10s);
  std::vector<std::string> names;
  for (const auto& traffic : rig.snapshot().channels) {
    names.push_back(traffic.port->name);
    for (const Direction direction : kDirections) {
      EXPECT_EQ(traffic.utilization.at(direction).recent_peak.has_value(), traffic.port->name != "chipset");
    }
  }
  EXPECT_THAT(names, testing::ElementsAre("chipset", "card0, card1", "mlx5_0", "card3", "eth0", "card4", "nvme0",
                                          "nvme1", "nvme2", "nvme3", "card2", "eth1"));
  EXPECT_NEAR(rig.flow("0000:40:01.0", kDmaWrite).bytes_per_second.value(), 1250e6, 8);
  EXPECT_EQ(rig.snapshot().statistics.impossible_counts, 0U);
}

}  // namespace
}  // namespace pciemon::test
