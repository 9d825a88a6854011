// Promises that hold at every legal setting, beside rivals, stalls and lying proxies.

#include <malloc.h>

#include "iio/encoding.h"
#include "support/drives.h"

namespace pciemon::test {
namespace {

class Scenario {
 public:
  explicit Scenario(std::uint64_t seed)
      : random_(seed),
        processor_(generations().at(random_() % 4).processor),
        drives_(1 + static_cast<int>(random_() % static_cast<unsigned>(processor_.parts))),
        rig(processor_, drives_, seed) {
    rig.settings.interval = from_seconds(log_uniform(0.1, 60));
    rig.settings.utilization_interval = from_seconds(log_uniform(0.02, 1));
    rig.settings.turn = from_seconds(log_uniform(0.001, 0.05));
    rig.settings.write_assist = chance(0.8);
    rig.topology_settings.sharing = chance(0.9);
    rig.settings.peer_to_peer = rig.topology_settings.sharing && chance(0.15);
    if (rig.topology_settings.sharing && chance(0.2))
      rig.settings.events = {{"custom", "", "uncore_iio_2", {{"event", chance(0.5) ? 0x83 : 0x40}}}};
    proxies_lie = chance(0.4);
    rig.survey();
    started = rig.clock.now();
    if (chance(0.5)) rig.slow_down_calls(from_seconds(log_uniform(1e-6, 1e-4)));
  }

  /// Changes something, and lets a while pass.
  void step() {
    const int part = static_cast<int>(random_() % static_cast<unsigned>(drives_));
    const Flow flow = chance(0.8) || !proxies_lie ? kFlows.at(random_() % 2) : kFlows.at(random_() % kFlowCount);
    const double rate = log_uniform(1e6, 1.5e9);
    const double period = log_uniform(0.002, 5);
    rig.set(part, flow,
            chance(0.2)   ? sim::Traffic{}
            : chance(0.5) ? sim::Traffic{rate}
                          : sim::bursts(rate, period, period / 4));
    double& highest = highest_rates_[{part, flow}];
    highest = std::max(highest, rate);
    if (proxies_lie && chance(0.2))
      rig.counters.set_request_bytes(Rig::drive_wire(part), 16.0 * static_cast<double>(random_() % 5));
    if (chance(0.05)) toggle_rival();
    if (chance(0.1)) rig.stall(from_seconds(log_uniform(0.05, 8)));
    if (chance(0.1)) rig.run_throttled(1s);
    rig.run(from_seconds(log_uniform(0.05, 3)));
    rig.sampler->refresh();
  }

  /// No rate of the port in this direction has been higher.
  [[nodiscard]] double true_peak(const Port& port, Direction direction) const {
    double sum = 0;
    for (const auto& [source, rate] : highest_rates_) {
      const bool is_of_port = port.kind != PortKind::kRootPort || port.id == Rig::drive_port(source.first);
      sum += is_of_port && travels(source.second, direction) ? rate : 0;
    }
    return sum;
  }

 private:
  double log_uniform(double least, double most) {
    return std::exp(std::uniform_real_distribution(std::log(least), std::log(most))(random_));
  }
  bool chance(double probability) { return std::bernoulli_distribution(probability)(random_); }

  void toggle_rival() {
    if (std::exchange(rival_, nullptr)) return;
    const perf::Pmu pmu = *iio::find_unit(iio::uncore_of(*rig.last_survey()).iio, 2);
    rival_ =
        rig.counters.open(pmu, 4, std::vector(2, iio::encode_from_format(pmu, kDmaRead, 1)), perf::Priority::kShared);
    rival_->enable();
  }

  std::mt19937_64 random_;
  sim::Processor processor_;
  int drives_;
  std::map<std::pair<int, Flow>, double> highest_rates_;

 public:
  Drives rig;
  TimePoint started;
  bool proxies_lie = false;

 private:
  std::unique_ptr<perf::Group> rival_;
};

void check_port(const Scenario& scenario, const ChannelTraffic& traffic, PerFlow<double>& last_bytes) {
  const double elapsed = to_seconds(scenario.rig.snapshot().taken - scenario.started);
  for (const Flow flow : kHostFlows) {
    if (flow == kMmioRead && !traffic.flows.at(flow)) continue;  // by chance, it has looked like the DMA reads
    const FlowTraffic& now = traffic.flows.at(flow).value();
    ASSERT_GE(now.bytes, std::exchange(last_bytes.at(flow), now.bytes)) << "a counter stepped back";
    // The only other time is an open gap that has no rate before it yet, and is under three seconds.
    const double accounted = to_seconds(now.estimate.time + now.left_out);
    ASSERT_LE(accounted, elapsed * 1.001 + 0.02) << kFlowNames.at(flow);
    ASSERT_GE(accounted, elapsed * 0.999 - (now.estimate.time > 1ms && now.left_out == 0s ? 0.02 : 3.02))
        << kFlowNames.at(flow);
  }
  // A proxy that lies is believed until it is caught, so its port is not watched all the time.
  const bool has_only_byte_counters = !traffic.write_assisted.has_value();
  if (scenario.proxies_lie && !has_only_byte_counters) return;
  for (const Direction direction : kDirections) {
    ASSERT_LE(traffic.utilization.at(direction).recent_peak_bytes_per_second().value_or(0),
              1.1 * scenario.true_peak(*traffic.port, direction));
  }
}

class CountingProperties : public testing::TestWithParam<int> {};

TEST_P(CountingProperties, HoldOverASweepOfSeeds) {
  for (int seed = 50 * GetParam(); seed < 50 * (GetParam() + 1); ++seed) {
    Scenario scenario(static_cast<std::uint64_t>(seed));
    std::map<std::string, PerFlow<double>> last_bytes;
    for (int step = 0; step < 40; ++step) {
      scenario.step();
      ASSERT_TRUE(scenario.rig.snapshot().counters_up()) << "seed " << seed;
      for (const ChannelTraffic& traffic : scenario.rig.snapshot().channels) {
        ASSERT_FALSE(traffic.port->believed_empty) << "seed " << seed << ": traffic that never moved";
        ASSERT_NO_FATAL_FAILURE(check_port(scenario, traffic, last_bytes[traffic.port->id]))
            << "seed " << seed << ", step " << step << ", " << traffic.port->id;
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, CountingProperties, testing::Range(0, 8));

TEST(Queues, DoNotGrowBesideARivalWithEightPorts) {
  if (::mallinfo2().uordblks == 0) GTEST_SKIP() << "this allocator does not say how much is in use";
  Drives rig(with_registers(0x8f, 3), 8);
  rig.start_bursts();
  const perf::Pmu pmu = *iio::find_unit(iio::uncore_of(rig.survey()).iio, 2);
  const auto rival =
      rig.counters.open(pmu, 4, std::vector(2, iio::encode_from_format(pmu, kDmaRead, 1)), perf::Priority::kShared);
  rival->enable();
  rig.run(5min);
  const std::size_t before = ::mallinfo2().uordblks;
  rig.run(30min);
  EXPECT_LT(::mallinfo2().uordblks, before + 32'000);
}

}  // namespace
}  // namespace pciemon::test
