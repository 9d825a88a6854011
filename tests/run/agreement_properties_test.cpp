// The metrics, `stat` and `report` give each link the bytes that really crossed it, or say what they have left out.

#include "metrics/collectors.h"
#include "runtime/logging.h"
#include "support/recorded.h"
#include "support/troubled_server.h"

namespace pciemon::test {
namespace {

// A wrong table can put three drives on one port.
constexpr double kFastestPort = 3 * kFastestCard;

// A link's counter in one direction, as a scraper follows it.
struct ScrapedCounter {
  std::string port;
  double first = 0;
  double last = 0;
  double true_at_first = 0;
  TimePoint first_at;
  TimePoint last_at;
  TimePoint grew_at;
};

std::string label_of(const prometheus::ClientMetric& series, const std::string& name) {
  return std::ranges::find(series.label, name, &prometheus::ClientMetric::Label::name)->value;
}

class ThreeViews {
 public:
  explicit ThreeViews(TroubledServer& troubled)
      : troubled_(troubled),
        stat(troubled.server.look(), {}),
        writer_([this](std::string_view lines) { text_ += lines; }, {}, troubled.server.look()) {
    scrape();
  }

  void observe(bool is_last) {
    const run::Reading reading = troubled_.server.look();
    writer_.add(reading);
    scrape();
    if (is_last || reading.taken >= stat.last().taken + 1s) stat.add(reading);
    if (is_last) expect_no_series_of_a_refuted_stack();
  }

  [[nodiscard]] run::Totals report() const {
    const run::Timeline recorded = read_text(text_);
    return totals_of(recorded.paths, recorded.sum, {});
  }

 private:
  void scrape() {
    const Rig& rig = troubled_.server.rig;
    metrics::Families families;
    metrics::add_link_figure_metrics(families, rig.snapshot());
    for (const metrics::Family& family : families.all()) {
      if (family.name != "pciemon_link_bytes_total") continue;
      for (const prometheus::ClientMetric& series : family.metric) follow(series, rig.clock.now());
    }
  }

  void expect_no_series_of_a_refuted_stack() const {
    const Rig& rig = troubled_.server.rig;
    metrics::Families families;
    metrics::add_traffic_metrics(families, rig.snapshot());
    for (const metrics::Family& family : families.all()) {
      for (const prometheus::ClientMetric& series : family.metric) {
        const StackId of_series = stack(0, std::stoi(label_of(series, "stack")));
        EXPECT_FALSE(rig.snapshot().machine->proofs.wrong_stacks.contains(of_series)) << family.name << " is refuted";
      }
    }
  }

  void follow(const prometheus::ClientMetric& series, TimePoint now) {
    const std::string port = label_of(series, "port");
    const std::string link = label_of(series, "address");
    const Direction direction = label_of(series, "direction") == "to_device" ? kToDevice : kFromDevice;
    // No card has the address of a switch, whose uplink carries the whole port.
    const bool is_of_a_card = std::ranges::count(troubled_.server.cards, address(link), &WorkingCard::address) > 0;
    const double truth = troubled_.moved(is_of_a_card ? link : port).at(direction);
    const double bytes = series.counter.value;
    ScrapedCounter& counter =
        counters.try_emplace({link, direction}, ScrapedCounter{port, bytes, bytes, truth, now, now, now}).first->second;
    EXPECT_GE(bytes, counter.last) << link << " stepped back";
    EXPECT_LE(bytes, counter.last + kFastestPort * to_seconds(now - counter.grew_at + 300ms)) << link << " jumped";
    if (!troubled_.has_a_wrong_table) {
      EXPECT_LE(bytes - counter.first, 1.02 * (truth - counter.true_at_first) + 0.1 * kFastestCard) << link;
    }
    if (std::exchange(counter.last, bytes) < bytes) counter.grew_at = now;
    counter.last_at = now;
  }

  TroubledServer& troubled_;

 public:
  run::Tally stat;
  std::map<std::pair<std::string, Direction>, ScrapedCounter> counters;

 private:
  std::string text_;
  record::RecordingWriter writer_;
};

void expect_the_same(const run::Row& of_stat, const run::Row& of_report) {
  for (const Direction direction : kDirections) {
    const double bytes = of_stat.directions.at(direction).bytes.value_or(0);
    EXPECT_NEAR(of_report.directions.at(direction).bytes.value_or(0), bytes, 0.001 * bytes) << of_stat.name;
  }
}

// `fastest` is the most that can have moved in each second that the row does not stand for.
void expect_the_truth(const run::Row& row, const PerDirection<double>& moved, double fastest, Duration unknown) {
  for (const Direction direction : kDirections) {
    const run::Row::OneWay& way = row.directions.at(direction);
    const double bytes = way.bytes.value_or(0);
    EXPECT_LE(bytes, 1.02 * moved.at(direction)) << row.name << " has bytes that never moved, or has some twice";
    EXPECT_GE(bytes, 0.98 * moved.at(direction) - fastest * to_seconds(unknown))
        << row.name << " lacks bytes, and does not say so";
    EXPECT_LE(way.peak_bytes_per_second.value_or(0), 1.1 * fastest) << row.name;
  }
}

class AgreementProperties : public testing::TestWithParam<unsigned> {
 protected:
  void SetUp() override { configure_logging("off", "text"); }
  void TearDown() override { configure_logging("info", "text"); }

  void run_seed(unsigned seed) {
    TroubledServer troubled(seed);
    troubled.server.work(2s);
    moved_before_ = {{"", troubled.moved("")}};
    for (const WorkingCard& card : troubled.server.cards) {
      for (const std::string& place : {card.port, to_string(card.address)})
        moved_before_[place] = troubled.moved(place);
    }

    ThreeViews views(troubled);
    constexpr int kSteps = 300;
    for (int step = 1; step <= kSteps; ++step) {
      troubled.step();
      views.observe(step == kSteps);
    }

    const run::Totals stat = views.stat.totals();
    const run::Totals report = views.report();
    ASSERT_EQ(stat.ports.size(), report.ports.size());
    Duration left_out{};
    for (std::size_t i = 0; i < stat.ports.size(); ++i) {
      left_out += stat.ports[i].left_out();
      expect_the_same(stat.ports[i].figure, report.ports[i].figure);
      check_port(troubled, views, stat.ports[i], stat.time);
    }
    expect_the_same(stat.total, report.total);
    // A refuted counter's bytes are in the total only where its cards are known, and count them too.
    const bool can_know_all =
        troubled.proofs.wrong_stacks.empty() || !(troubled.has_a_card_without_a_count || troubled.has_a_wrong_table);
    if (stat.total.has_figure())
      expect_the_truth(stat.total, moved_in_the_run(troubled, ""), kFastestPort,
                       can_know_all ? left_out : 3 * stat.time);

    EXPECT_TRUE(stat.total.has_figure() || !troubled.proofs.wrong_stacks.empty());
    runs_with_time_left_out += left_out > 0s ? 1 : 0;
    runs_with_a_refuted_stack += troubled.proofs.wrong_stacks.empty() ? 0 : 1;
  }

  int runs_with_time_left_out = 0;
  int runs_with_a_refuted_stack = 0;

 private:
  [[nodiscard]] PerDirection<double> moved_in_the_run(const TroubledServer& troubled, const std::string& place) const {
    const PerDirection<double> now = troubled.moved(place);
    const PerDirection<double>& before = moved_before_.at(place);
    return {now[kToDevice] - before[kToDevice], now[kFromDevice] - before[kFromDevice]};
  }

  void check_port(const TroubledServer& troubled, const ThreeViews& views, const run::PortTotals& port, Duration time) {
    const std::string& id = port.path.port();
    SCOPED_TRACE(id);
    for (run::Row device : port.devices) {
      // A card that is alone behind its switch has the peak of the port's counter.
      for (run::Row::OneWay& way : device.directions) {
        if (troubled.has_a_wrong_table) way.peak_bytes_per_second.reset();
      }
      if (device.has_figure())
        expect_the_truth(device, moved_in_the_run(troubled, device.address), kFastestCard, device.left_out);
    }
    if (!moved_before_.contains(id) || !port.figure.has_figure() || port.path.hops.empty()) return;
    // Until a wrong table is noticed, a port has another's counter.
    if (!troubled.has_a_wrong_table)
      expect_the_truth(port.figure, moved_in_the_run(troubled, id), 2 * kFastestCard, port.figure.left_out);

    for (const Direction direction : kDirections) {
      const ScrapedCounter& counter = views.counters.at({port.path.hops.front().address, direction});
      const double bytes = port.figure.directions.at(direction).bytes.value_or(0);
      // Unlike a run, a counter never holds an estimate of the last fraction of a second.
      const double unscraped = kFastestPort * to_seconds(time - (counter.last_at - counter.first_at));
      EXPECT_NEAR(counter.last - counter.first, bytes, 0.01 * bytes + unscraped);
    }
  }

  std::map<std::string, PerDirection<double>> moved_before_;
};

TEST_P(AgreementProperties, HoldForEachSeed) {
  for (unsigned seed = 25 * GetParam(); seed < 25 * (GetParam() + 1); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    run_seed(seed);
  }
  EXPECT_GT(runs_with_time_left_out, 0);
  EXPECT_GT(runs_with_a_refuted_stack, 0);
}

INSTANTIATE_TEST_SUITE_P(Seeds, AgreementProperties, testing::Range(0U, 4U));

}  // namespace
}  // namespace pciemon::test
