#pragma once

#include <fmt/format.h>

#include <deque>

#include "support/metered.h"

namespace pciemon::test {

/// A card, where it really is counted, and what its own counter does.
struct WorkingCard {
  std::string port;
  pci::Address address;
  sim::Wire wire{};
  bool is_readable = true;
  PerDirection<double> rate{};     ///< By its own count.
  PerDirection<double> counted{};  ///< Up to `since`.
  TimePoint since{};
  std::string subsystem{};
  std::string name{};
  PerDirection<double> counter_zero{};  ///< What it had moved when its counter last restarted.
  std::optional<double> low_answer{};   ///< While its driver answers too little: this share of its last true answer.
  PerDirection<double> last_answer{};
};

/// One socket whose probe is silent, under the daemon's loop. The table names the stack of each of the buses 20, 40 and
/// 60, and rightly unless a card is given another wire.
class WorkingCards {
 public:
  explicit WorkingCards(sim::Processor processor = ice_lake()) : rig(on_one_socket(std::move(processor))) {
    for (int unit = 1; unit <= 3; ++unit)
      rig.add_stack(stack(0, unit), fmt::format("{}0", 2 * unit), static_cast<unsigned>(unit));
  }

  /// A card with an empty `subsystem` has no count of its own.
  WorkingCard& add(const std::string& root_port, const sim::Card& model, std::string_view subsystem) {
    return count("0000:" + root_port, rig.add_card(root_port, model), subsystem);
  }

  /// The same for a card that is there already.
  WorkingCard& count(const std::string& port, pci::Address at, std::string_view subsystem) {
    WorkingCard& card =
        cards.emplace_back(WorkingCard{.port = port, .address = at, .subsystem = std::string(subsystem)});
    show_counter(card, fmt::format("{}{}", subsystem, cards.size()));
    return card;
  }

  /// Gives the card's disk or interface this name in sysfs.
  void show_counter(WorkingCard& card, const std::string& name) {
    if (card.subsystem.empty()) return;
    card.name = name;
    rig.board.add_class_device(card.address, card.subsystem, name, [this, &card](Direction way) {
      if (!card.low_answer) card.last_answer.at(way) = own_bytes(card, way) - card.counter_zero.at(way);
      return card.low_answer.value_or(1) * card.last_answer.at(way);
    });
    for (auto& [path, read] : rig.board.sysfs.live_files) {
      if (path.find("/" + name + "/") == std::string::npos) continue;
      read = [&card, name, answer = read] { return card.is_readable && card.name == name ? answer() : std::nullopt; };
    }
  }

  void hide_counter(WorkingCard& card) {
    if (card.name.empty()) return;
    const std::string folder = card.subsystem == "block" ? "block" : "class/" + card.subsystem;
    rig.board.sysfs.remove(folder + "/" + std::exchange(card.name, ""));
  }

  void restart_counter(WorkingCard& card) const {
    card.counter_zero = {own_bytes(card, kToDevice), own_bytes(card, kFromDevice)};
  }

  /// Adds a root port with a switch. Returns the switch's downstream ports.
  std::vector<pci::Address> add_switch(const std::string& root_port, std::uint8_t ports) {
    const pci::Address upstream = rig.add_card(root_port, sim::bridge(5, 16));
    std::vector<pci::Address> downstream;
    for (std::uint8_t number = 0; number < ports; ++number) {
      downstream.push_back({{0, static_cast<std::uint8_t>(upstream.bus.number + 1)}, number, 0});
      rig.board.plug(upstream, downstream.back(), sim::bridge(5, 16));
    }
    return downstream;
  }

  WorkingCard& add_below(const std::string& root_port, pci::Address downstream, const sim::Card& model,
                         std::string_view subsystem) {
    const pci::Address at{{0, static_cast<std::uint8_t>(downstream.bus.number + 1 + downstream.device)}, 0, 0};
    rig.board.plug(downstream, at, model);
    return count("0000:" + root_port, at, subsystem);
  }

  /// Starts the counting, and wires each card as the table says.
  void start() {
    metered_.emplace(rig);
    for (WorkingCard& card : cards) {
      const Port& port = rig.port(card.port);
      if (port.stack && port.part) card.wire = {*port.stack, *port.part};
    }
    metered_->read();
  }

  [[nodiscard]] double own_bytes(const WorkingCard& card, Direction direction) const {
    return card.counted.at(direction) + card.rate.at(direction) * to_seconds(rig.clock.now() - card.since);
  }

  /// The card counts this rate, whether or not it crosses the link.
  void claim(WorkingCard& card, Direction direction, double rate) const {
    card.counted = {own_bytes(card, kToDevice), own_bytes(card, kFromDevice)};
    card.since = rig.clock.now();
    card.rate.at(direction) = rate;
  }

  void move(WorkingCard& card, Direction direction, double rate) {
    claim(card, direction, rate);
    double on_its_wire = 0;
    for (const WorkingCard& other : cards) {
      if (other.wire.stack == card.wire.stack && other.wire.part == card.wire.part)
        on_its_wire += other.rate.at(direction);
    }
    rig.counters.set_traffic(card.wire, dma_flow(direction), {on_its_wire});
  }

  /// Reads the devices after each step, and checks the mapping when that is due.
  void work(Duration time, Duration step = 1s) {
    for (const TimePoint end = rig.clock.now() + time; rig.clock.now() < end;) {
      rig.run(step);
      if (rig.clock.now() < next_check_) {
        metered_->read();
      } else {
        next_check_ = rig.clock.now() + mapping::MappingCheck::kWindow;
        metered_->check_mapping();
      }
    }
  }

  run::Reading look() { return run::take_reading(*metered_->read(), "rig", true); }

  Rig rig;
  std::deque<WorkingCard> cards;

 private:
  static sim::Processor on_one_socket(sim::Processor processor) {
    processor.sockets = processor.numa_nodes = 1;
    return processor;
  }

  std::optional<Metered> metered_;
  TimePoint next_check_;
};

}  // namespace pciemon::test
