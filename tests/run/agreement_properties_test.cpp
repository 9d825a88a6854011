// The metrics, `stat` and `report` tell one story, whatever the settings, the mapping, stalls and failing reads.

#include <random>

#include "runtime/logging.h"
#include "support/recorded.h"
#include "support/working_cards.h"

namespace pciemon::test {
namespace {

constexpr double kFastestCard = 3e9;

class TroubledRun {
 public:
  explicit TroubledRun(unsigned seed) : random_(seed), server(draw_processor()) {
    Rig& rig = server.rig;
    rig.seed = seed;
    rig.topology_settings.sharing = chance(0.75);
    rig.settings.write_assist = chance(0.75);
    rig.settings.peer_to_peer = rig.topology_settings.sharing && chance(0.2);
    const auto drives = 1 + random_() % 3;
    for (unsigned drive = 0; drive < drives; ++drive) server.add(fmt::format("20:0{}.0", drive + 2), kDrive, "block");
    server.add("40:02.0", kNic, "net");
    server.add("60:02.0", kGpu, "");
    server.start();
    wire_the_cards();
  }

  /// Lets a tenth of a second pass, or a stall, after something may have changed.
  void step() {
    WorkingCard& card = server.cards.at(random_() % server.cards.size());
    if (chance(0.02)) change_rate(card);
    if (chance(card.is_readable ? 0.005 : 0.3)) card.is_readable = !card.is_readable;
    if (chance(0.004)) server.rig.stall(from_seconds(std::uniform_real_distribution(0.2, 6.0)(random_)));
    server.work(100ms, 100ms);
  }

  [[nodiscard]] double moved(Direction direction) const {
    double sum = 0;
    for (const WorkingCard& card : server.cards) sum += server.own_bytes(card, direction);
    return sum;
  }

 private:
  bool chance(double probability) { return std::bernoulli_distribution(probability)(random_); }

  sim::Processor draw_processor() {
    const std::array processors{ice_lake(), with_registers(0xaf), sim::Processor{.has_die_files = false}};
    return processors.at(random_() % processors.size());
  }

  void change_rate(WorkingCard& card) {
    server.move(card, kDirections.at(random_() % 2), std::uniform_real_distribution(0.3e9, kFastestCard)(random_));
  }

  // Half of the tables are wrong, and a machine without one needs wires too.
  void wire_the_cards() {
    std::array units{1, 2, 3, 4};
    const bool is_as_the_table_says = server.rig.port(server.cards.front().port).stack && chance(0.5);
    std::ranges::shuffle(units, random_);
    for (WorkingCard& card : server.cards) {
      const pci::Address port = address(card.port);
      if (!is_as_the_table_says) card.wire = {stack(0, units.at(port.bus.number / 0x20U)), port.device - 2};
      for (int change = 0; change < 3; ++change) change_rate(card);
    }
  }

  std::mt19937_64 random_;

 public:
  WorkingCards server;
};

// A port's link counter, as a scraper follows it.
struct Scraped {
  PerDirection<double> first{};
  PerDirection<double> last{};
  TimePoint grew_at;
  FigureSource source = FigureSource::kNone;
  Duration around_changes{};  // the seconds of `stat` in which its source changed
};

class Observers {
 public:
  explicit Observers(WorkingCards& server)
      : rig_(server.rig),
        stat(server.look(), {}),
        writer_([this](std::string_view lines) { text_ += lines; }, {}, server.look()) {
    scrape();
  }

  void observe(const run::Reading& reading, bool is_last) {
    writer_.add(reading);
    scrape();
    if (!is_last && reading.taken < stat.last().taken + 1s) return;
    for (const std::string& port : std::exchange(changed_, {}))
      links[port].around_changes += reading.taken - stat.last().taken;
    stat.add(reading);
  }

  [[nodiscard]] run::Totals report() const {
    const run::Timeline recorded = read_text(text_);
    return totals_of(recorded.paths, recorded.sum, {});
  }

 private:
  void scrape() {
    for (const LinkFigure& figure : rig_.snapshot().links) {
      if (figure.link == nullptr) continue;
      const auto bytes = figure.bytes.value_or(PerDirection<double>{});
      Scraped& link =
          links.try_emplace(figure.port->id, Scraped{bytes, bytes, rig_.clock.now(), figure.source}).first->second;
      if (std::exchange(link.source, figure.source) != figure.source) changed_.insert(figure.port->id);
      if (!figure.bytes) continue;
      // A wrong table can put three drives on one port, and a gap of up to three seconds is filled when it ends.
      const double most = 3 * kFastestCard * to_seconds(rig_.clock.now() - link.grew_at + 300ms);
      for (const Direction direction : kDirections) {
        EXPECT_GE(bytes.at(direction), link.last.at(direction)) << figure.port->id << " stepped back";
        EXPECT_LE(bytes.at(direction), link.last.at(direction) + most) << figure.port->id << " jumped";
      }
      link.last = bytes;
      link.grew_at = rig_.clock.now();
    }
  }

  Rig& rig_;

 public:
  run::Tally stat;
  std::map<std::string, Scraped> links;

 private:
  std::string text_;
  record::RecordingWriter writer_;
  std::set<std::string> changed_;
};

// Each view takes a change of source at its own steps, so they can differ by what the two sources have in one of those.
void expect_one_story(const run::PortTotals& of_stat, const run::PortTotals& of_report, const Scraped& link) {
  const double at_changes = 3 * kFastestCard * to_seconds(link.around_changes);
  // A drive that never answers again was last read at another time by each view.
  const double at_the_end = kFastestCard * to_seconds(std::chrono::abs(of_stat.left_out() - of_report.left_out()));
  for (const Direction direction : kDirections) {
    const double bytes = of_stat.figure.directions.at(direction).bytes.value_or(0);
    EXPECT_NEAR(of_report.figure.directions.at(direction).bytes.value_or(0), bytes,
                0.001 * bytes + at_changes + at_the_end);
    // Unlike a run, a counter never holds an estimate of the last fraction of a second.
    EXPECT_NEAR(link.last.at(direction) - link.first.at(direction), bytes, 0.01 * bytes + at_changes + at_the_end);
  }
}

class AgreementProperties : public testing::TestWithParam<unsigned> {};

TEST_P(AgreementProperties, HoldForEachSeed) {
  configure_logging("off", "text");
  int changes_of_source = 0;
  int runs_with_time_left_out = 0;
  for (unsigned seed = 25 * GetParam(); seed < 25 * (GetParam() + 1); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    TroubledRun troubled(seed);
    WorkingCards& server = troubled.server;
    server.work(2s);
    const PerDirection<double> before{troubled.moved(kToDevice), troubled.moved(kFromDevice)};
    Observers observers(server);
    constexpr int kSteps = 300;
    for (int step = 1; step <= kSteps; ++step) {
      troubled.step();
      observers.observe(server.look(), step == kSteps);
    }

    const run::Totals stat = observers.stat.totals();
    const run::Totals report = observers.report();
    ASSERT_EQ(stat.ports.size(), report.ports.size());
    double left_out = 0;
    for (std::size_t i = 0; i < stat.ports.size(); ++i) {
      const run::PortTotals& port = stat.ports[i];
      SCOPED_TRACE(port.path.port());
      left_out += to_seconds(port.figure.left_out);
      const auto link = observers.links.find(port.path.port());
      if (link == observers.links.end()) continue;
      expect_one_story(port, report.ports[i], link->second);
      changes_of_source += link->second.around_changes > 0s ? 1 : 0;
    }
    runs_with_time_left_out += left_out > 0 ? 1 : 0;
    for (const Direction direction : kDirections) {
      const double moved = troubled.moved(direction) - before.at(direction);
      const double total = stat.total.directions.at(direction).bytes.value();
      EXPECT_NEAR(report.total.directions.at(direction).bytes.value(), total, 0.001 * total);
      EXPECT_LE(total, 1.02 * moved) << "some bytes are in the total twice";
      EXPECT_GE(total, 0.98 * moved - kFastestCard * left_out) << "bytes are missing, and not said to be";
    }
  }
  configure_logging("info", "text");
  EXPECT_GT(changes_of_source, 0);
  EXPECT_GT(runs_with_time_left_out, 0);
}

INSTANTIATE_TEST_SUITE_P(Seeds, AgreementProperties, testing::Range(0U, 4U));

}  // namespace
}  // namespace pciemon::test
