#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>
#include <random>

#include "host/whole_file.h"
#include "record/mapping_state.h"
#include "runtime/logging.h"
#include "support/metered.h"

namespace pciemon::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;

// A card, where it really is counted, and how its own counter relates to what crosses its port.
struct WiredCard {
  enum class Kind {
    kHonest,
    kLate,           // its counter is two seconds old
    kAlsoUnmetered,  // DPDK or a guest moves more
    kUnmetered,      // a GPU
    kZeroing,        // it also counts bytes that never move
    kInsideSwitch,   // all its bytes go to a GPU behind the same switch
    kSteady,
    kIdle,
  };

  std::string port;
  sim::Wire wire;
  Kind kind = Kind::kHonest;
  std::optional<std::size_t> twin_of{};  // the other half of a mirror or a bond
  PerDirection<double> own_rate{};
  std::deque<PerDirection<double>> own_totals{{}, {}, {}};  // now, and one and two seconds ago
};

// One socket whose probe is silent, and whose kernel names the stack of bus 20 as 1, of bus 40 as 2, and so on.
class UnprovenServer {
 public:
  explicit UnprovenServer(std::uint64_t seed) : random(seed) {
    rig.seed = seed;
    rig.settings.upi = false;
    rig.settings.interval = 60s;
    rig.settings.utilization_interval = 1s;
    for (int unit = 1; unit <= 4; ++unit) rig.add_stack(stack(0, unit), fmt::format("{}0", 2 * unit));
  }

  /// `device` is the root port's number, from 2 to 5. By the rule for Ice Lake, that is part 0 to 3.
  WiredCard& add(int published_unit, int device, sim::Wire wire, WiredCard::Kind kind = WiredCard::Kind::kHonest) {
    WiredCard& card =
        cards.emplace_back(WiredCard{fmt::format("0000:{}0:0{}.0", 2 * published_unit, device), wire, kind});
    const pci::Address at = kind == WiredCard::Kind::kInsideSwitch ? add_switch(card.port, published_unit, device)
                                                                   : rig.add_card(card.port, kNic);
    if (kind == WiredCard::Kind::kUnmetered) return card;
    rig.board.add_class_device(at, "net", fmt::format("eth{}", cards.size()), [&card](Direction direction) {
      return card.own_totals.at(card.kind == WiredCard::Kind::kLate ? 2 : 0).at(direction);
    });
    return card;
  }

  /// Every card changes its rate now and then. The mapping is checked after each window.
  void work(int windows) {
    if (!metered_) metered_.emplace(rig);
    for (int second = 0; second < 5 * windows; ++second) {
      if (seconds_++ % seconds_between_changes == 0) change_rates();
      rig.run(1s);
      for (WiredCard& card : cards) {
        const PerDirection<double> before = card.own_totals.front();
        card.own_totals.push_front({before[0] + card.own_rate[0], before[1] + card.own_rate[1]});
        card.own_totals.pop_back();
      }
      if (seconds_ % 5 == 0) metered_->check_mapping();
    }
  }

  [[nodiscard]] bool is_confirmed(const WiredCard& card) const { return rig.port(card.port).traffic_agrees() == true; }

  Rig rig{sim::Processor{.sockets = 1, .numa_nodes = 1}};
  std::deque<WiredCard> cards;
  std::mt19937_64 random;
  int seconds_between_changes = 6;

 private:
  pci::Address add_switch(const std::string& port, int published_unit, int device) {
    const auto bus = [&](int offset) {
      return pci::Bus{0, static_cast<std::uint8_t>(0x20 * published_unit + 4 * device + offset)};
    };
    rig.board.add(address(port), sim::bridge(4, 16));
    rig.board.plug(address(port), {bus(0), 0, 0}, sim::bridge(4, 16));
    for (const std::uint8_t leg : {std::uint8_t{0}, std::uint8_t{1}}) {
      rig.board.plug({bus(0), 0, 0}, {bus(1), leg, 0}, sim::bridge(4, 16));
      rig.board.plug({bus(1), leg, 0}, {bus(2 + leg), 0, 0}, leg == 0 ? kNic : kGpu);
    }
    return {bus(2), 0, 0};
  }

  double draw_rate() { return std::array{0, 0, 2, 3, 5, 8, 13}.at(random() % 7) * 1e8; }

  void change_rates() {
    using Kind = WiredCard::Kind;
    for (const Direction direction : kDirections) {
      std::vector<double> work;
      for (WiredCard& card : cards) {
        const double fixed = card.kind == Kind::kSteady ? 5e8 : 0;
        const bool varies = card.kind != Kind::kSteady && card.kind != Kind::kIdle;
        work.push_back(card.twin_of ? work.at(*card.twin_of) : varies ? draw_rate() : fixed);
        card.own_rate.at(direction) = work.back() + (card.kind == Kind::kZeroing ? 2 * draw_rate() : 0);
        const double crossing = card.kind == Kind::kInsideSwitch ? 0 : 1.02 * work.back();
        rig.counters.set_traffic(card.wire, dma_flow(direction),
                                 {crossing + (card.kind == Kind::kAlsoUnmetered ? draw_rate() : 0)});
      }
    }
  }

  std::optional<Metered> metered_;
  int seconds_ = 0;
};

constexpr int kThreeMinutes = 36;

TEST(MappingCheck, ConfirmsARightMappingEvenUnderSteadyTraffic) {
  UnprovenServer server(1);
  server.add(1, 2, {stack(0, 1), 0}, WiredCard::Kind::kSteady);
  server.work(kThreeMinutes);
  EXPECT_EQ(server.rig.port("0000:20:02.0").mapping, Mapping::kKernel);
  EXPECT_THAT(server.rig.scrape(), HasSubstr(R"(pciemon_port_confirmed{port="0000:20:02.0",by="traffic"} 1)"));
}

TEST(MappingCheck, MovesPortsToTheirStackAndPartAndLogsEachOnce) {
  UnprovenServer server(1);
  server.add(1, 2, {stack(0, 5), 6});
  server.add(1, 3, {stack(0, 5), 1});
  const LogCapture log;
  server.work(2 * kThreeMinutes);
  for (const WiredCard& card : server.cards) {
    const Port& port = server.rig.port(card.port);
    EXPECT_EQ(std::tuple(port.stack, port.part, port.mapping),
              std::tuple(card.wire.stack, card.wire.part, Mapping::kMeasured));
  }
  EXPECT_THAT(log.lines(), Contains(HasSubstr(R"(ports: {"0000:20:02.0": {socket: 0, stack: 5, part: 6}})")).Times(1));
}

TEST(MappingCheck, CannotTellAMirrorApart) {
  UnprovenServer server(1);
  server.add(1, 2, {stack(0, 2), 0});
  server.add(2, 2, {stack(0, 1), 0}).twin_of = 0;
  server.work(kThreeMinutes);
  EXPECT_THAT(server.rig.last_survey()->traffic_findings.stacks, IsEmpty());
}

TEST(MappingCheck, ReportsAConfiguredPortButNeverMovesIt) {
  UnprovenServer server(1);
  server.add(1, 2, {stack(0, 3), 0});
  server.rig.topology_settings.ports[address("20:02.0")] = {.stack = stack(0, 2), .part = 0};
  server.work(kThreeMinutes);
  EXPECT_EQ(server.rig.port("0000:20:02.0").stack, stack(0, 2));
  EXPECT_THAT(mapping_problems(*server.rig.last_survey()), Contains(HasSubstr("own bytes turn up on socket0/stack3")));
  EXPECT_THAT(server.rig.scrape(), HasSubstr(R"(pciemon_port_confirmed{port="0000:20:02.0",by="traffic"} 0)"));
}

TEST(MappingCheck, ReportsAProbedPortButNeverMovesIt) {
  UnprovenServer server(1);
  server.add(1, 2, {stack(0, 3), 0});
  server.rig.counters.connect(address("20:02.0"), {stack(0, 1), 0});
  server.work(kThreeMinutes);
  EXPECT_EQ(server.rig.port("0000:20:02.0").stack, stack(0, 1));
  EXPECT_THAT(mapping_problems(*server.rig.last_survey()), Contains(HasSubstr("the probe puts this port on")));
}

TEST(MappingState, IsRecalledOnlyOnTheSameHardwareAndNamesADamagedFile) {
  UnprovenServer server(1);
  server.add(1, 2, {stack(0, 3), 0});
  server.work(kThreeMinutes);
  Rig& rig = server.rig;
  const std::string folder = testing::TempDir() + "pciemon-state-" + std::to_string(::getpid());
  std::filesystem::create_directory(folder);
  const auto save = [&](const std::string& text) { replace_file(record::mapping_state_path(folder), text, ""); };
  const auto load = [&] { return record::load_mapping_state(folder, rig.survey(), rig.board.procfs).stacks; };
  EXPECT_THAT(load(), IsEmpty());
  save(record::mapping_state_text(rig.survey(), rig.board.procfs));
  EXPECT_THAT(load(), testing::ElementsAre(testing::Pair(pci::Bus{0, 0x20}, stack(0, 3))));
  rig.add_card("40:02.0", kGpu);
  EXPECT_THAT(load(), IsEmpty());
  save(R"({"format_version": 2})");
  EXPECT_THAT(error_of(load), HasSubstr("mapping.json: a mapping of format 2"));
  save(R"({"format_ver)");
  EXPECT_THAT(error_of(load), HasSubstr("mapping.json: not a mapping that pciemon saved"));
  std::filesystem::remove_all(folder);
}

// Half of the machines have wrong stack numbers, and a quarter wrong parts.
void fit_at_random(UnprovenServer& server, bool with_traps) {
  auto& random = server.random;
  std::array units{1, 2, 3, 4, 5};
  std::array parts{0, 1, 2, 3, 4, 5, 6, 7};
  if (random() % 2 == 0) std::ranges::shuffle(units, random);
  if (random() % 4 == 0) std::ranges::shuffle(parts, random);
  server.seconds_between_changes = std::array{2, 6, 10, 17}.at(random() % 4);
  for (std::size_t bus = 0; bus < 3; ++bus) {
    const std::size_t ports = bus == 0 ? 1 + random() % 4 : 1;
    for (std::size_t port = 0; port < ports; ++port) {
      const std::size_t earlier = server.cards.size();
      const auto kind =
          with_traps && random() % 2 == 0 ? static_cast<WiredCard::Kind>(random() % 8) : WiredCard::Kind::kHonest;
      WiredCard& card = server.add(static_cast<int>(bus) + 1, static_cast<int>(port) + 2,
                                   {stack(0, units.at(bus)), parts.at(port)}, kind);
      if (with_traps && earlier > 0 && random() % 4 == 0) card.twin_of = random() % earlier;
    }
  }
}

// Returns the cards that are confirmed within ten minutes.
std::size_t settle(UnprovenServer& server, std::uint64_t seed) {
  std::size_t confirmed = 0;
  for (int window = 0; window < 120 && confirmed < server.cards.size(); ++window) {
    server.work(1);
    confirmed = 0;
    for (const WiredCard& card : server.cards) {
      const auto& seen = server.rig.port(card.port).seen_in_traffic;
      if (seen && (seen->stack != card.wire.stack || seen->part.value_or(card.wire.part) != card.wire.part)) {
        ADD_FAILURE() << "seed " << seed << ": " << card.port << " was found on " << to_string(seen->stack, seen->part);
        return 0;
      }
      confirmed += server.is_confirmed(card) ? 1U : 0U;
    }
  }
  return confirmed;
}

class MappingSweep : public testing::TestWithParam<bool> {};

TEST_P(MappingSweep, NeverMovesOrConfirmsWrongly) {
  const bool with_traps = GetParam();
  const std::uint64_t machines = with_traps ? 1000 : 200;
  configure_logging("off", "text");
  std::size_t cards = 0;
  std::size_t confirmed_cards = 0;
  std::uint64_t settled_machines = 0;
  for (std::uint64_t seed = 0; seed < machines; ++seed) {
    UnprovenServer server(seed);
    fit_at_random(server, with_traps);
    const std::size_t confirmed = settle(server, seed);
    cards += server.cards.size();
    confirmed_cards += confirmed;
    settled_machines += confirmed == server.cards.size() ? 1U : 0U;
  }
  configure_logging("info", "text");
  fmt::print("settled {} of {} machines, and {} of {} ports\n", settled_machines, machines, confirmed_cards, cards);
  EXPECT_GE(static_cast<double>(confirmed_cards), (with_traps ? 0.25 : 0.95) * static_cast<double>(cards));
}

INSTANTIATE_TEST_SUITE_P(Cards, MappingSweep, testing::Bool(),
                         [](const auto& traps) { return traps.param ? "WithTraps" : "Honest"; });

}  // namespace
}  // namespace pciemon::test
