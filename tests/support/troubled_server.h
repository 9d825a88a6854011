#pragma once

#include <random>

#include "support/working_cards.h"

namespace pciemon::test {

inline constexpr double kFastestCard = 3e9;

/// A Xeon or an EPYC, drawn from a seed, whose cards work while all that can disturb their figures happens.
class TroubledServer {
 public:
  explicit TroubledServer(unsigned seed) : random_(seed), server(draw_processor()) {
    Rig& rig = server.rig;
    rig.seed = seed;
    rig.topology_settings.sharing = chance(0.75);
    rig.settings.write_assist = chance(0.75);
    rig.settings.peer_to_peer = rig.topology_settings.sharing && chance(0.2);
    rig.surveyor().recall_proofs_with([this](const Machine& /*machine*/) { return proofs; });
    add_cards();
    server.start();
    wire_the_cards();
  }

  /// Lets a tenth of a second pass, or a stall, after something may have changed.
  void step() {
    WorkingCard& card = server.cards.at(random_() % server.cards.size());
    const bool is_plugged = &card != pulled_;
    if (is_plugged && chance(0.02)) change_rate(card);
    if (chance(card.is_readable ? 0.005 : 0.3)) card.is_readable = !card.is_readable;
    if (chance(card.low_answer ? 0.7 : 0.004)) card.low_answer = card.low_answer ? std::nullopt : std::optional(0.25);
    // Nobody could notice the restart of a counter that is back at its old count by the next reading.
    if (chance(0.003) && card.last_answer[kToDevice] > 8 * kFastestCard) server.restart_counter(card);
    if (is_plugged && card.subsystem == "net") rename_or_hide(card);
    if (chance(0.005)) pull_or_plug();
    if (chance(0.001)) proofs.wrong_stacks.insert(card.wire.stack);
    if (chance(0.004)) server.rig.stall(from_seconds(std::uniform_real_distribution(0.2, 6.0)(random_)));
    if (++steps_ % 10 == 0) server.rig.survey();
    server.work(100ms, 100ms);
  }

  /// The true bytes of the cards of a port, of the card with this address, or with an empty `place` of all cards.
  [[nodiscard]] PerDirection<double> moved(const std::string& place) const {
    PerDirection<double> sum{};
    for (const WorkingCard& card : server.cards) {
      if (!place.empty() && place != card.port && place != to_string(card.address)) continue;
      for (const Direction direction : kDirections) sum.at(direction) += server.own_bytes(card, direction);
    }
    return sum;
  }

 private:
  bool chance(double probability) { return std::bernoulli_distribution(probability)(random_); }

  sim::Processor draw_processor() {
    const std::array processors{ice_lake(), with_registers(0xaf), sim::Processor{.has_die_files = false},
                                sim::genoa(1)};
    return processors.at(random_() % processors.size());
  }

  void add_cards() {
    const bool is_epyc = server.rig.board.processor().is_amd();
    const auto port = [&](int bus, unsigned number) {
      return is_epyc ? fmt::format("{}:01.{}", bus, number + 1) : fmt::format("{}:0{}.0", bus, number + 2);
    };
    const auto drives = 1 + random_() % 3;
    for (unsigned drive = 0; drive < drives; ++drive) server.add(port(20, drive), kDrive, "block");
    server.add(port(40, 0), kNic, "net");
    if (is_epyc) {
      server.rig.board.add(address("40:07.1"), {0x1022, 0x14a7, 0x060400, 5, 16});
      server.rig.board.plug(address("40:07.1"), address("4f:00.0"), {0x1022, 0x7901, 0x010601, 5, 16});
      server.count("0000:40/chipset", address("4f:00.0"), "block");
    }
    bays_ = server.add_switch(port(60, 0), 2);
    server.add_below(port(60, 0), bays_.front(), kDrive, "block");
    has_a_card_without_a_count = chance(0.3);
    server.add_below(port(60, 0), bays_.back(), last_model(), has_a_card_without_a_count ? "" : "net");
  }

  [[nodiscard]] sim::Card last_model() const { return has_a_card_without_a_count ? kGpu : kNic; }

  void change_rate(WorkingCard& card) {
    server.move(card, kDirections.at(random_() % 2), std::uniform_real_distribution(0.3e9, kFastestCard)(random_));
  }

  // A third of the tables are wrong, and a machine without one needs wires too.
  void wire_the_cards() {
    std::array units{0, 1, 2, 3};
    const bool is_epyc = server.rig.board.processor().is_amd();
    has_a_wrong_table = server.rig.port(server.cards.front().port).stack && chance(0.33);
    if (has_a_wrong_table) std::ranges::shuffle(units, random_);
    for (WorkingCard& card : server.cards) {
      const int unit = units.at(card.address.bus.number / 0x20U);
      if (is_epyc) {
        card.wire = {stack(0, unit), 0};
      } else if (has_a_wrong_table || !server.rig.port(card.port).stack) {
        card.wire = {stack(0, unit + 1), address(card.port).device - 2};
      }
    }
    for (WorkingCard& card : server.cards) {
      for (int change = 0; change < 3; ++change) change_rate(card);
    }
  }

  // An interface that is hidden has gone to a container, and works on.
  void rename_or_hide(WorkingCard& card) {
    if (!chance(card.name.empty() ? 0.2 : 0.02)) return;
    const bool comes_back = card.name.empty() || chance(0.5);
    server.hide_counter(card);
    if (comes_back) server.show_counter(card, fmt::format("ens{}", steps_));
  }

  // The last card shares a switch, so its neighbour's link then carries all of the port's traffic.
  void pull_or_plug() {
    WorkingCard& card = server.cards.back();
    if (std::exchange(pulled_, nullptr) != nullptr) {
      server.rig.board.plug(bays_.back(), card.address, last_model());
      server.restart_counter(card);
      server.show_counter(card, fmt::format("ens{}", steps_));
    } else {
      pulled_ = &card;
      for (const Direction direction : kDirections) server.move(card, direction, 0);
      server.hide_counter(card);
      server.rig.board.unplug(card.address);
    }
    server.rig.survey();
  }

  std::mt19937_64 random_;
  int steps_ = 0;
  std::vector<pci::Address> bays_;
  WorkingCard* pulled_ = nullptr;

 public:
  WorkingCards server;
  Proofs proofs;
  bool has_a_wrong_table = false;
  bool has_a_card_without_a_count = false;
};

}  // namespace pciemon::test
