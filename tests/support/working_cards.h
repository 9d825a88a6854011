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
    WorkingCard& card = cards.emplace_back(WorkingCard{port, at});
    if (subsystem.empty()) return card;
    const std::string name = fmt::format("{}{}", subsystem, cards.size());
    rig.board.add_class_device(at, subsystem, name, [this, &card](Direction way) { return own_bytes(card, way); });
    for (auto& [path, read] : rig.board.sysfs.live_files) {
      if (path.find(name + "/") == std::string::npos) continue;
      read = [&card, answer = read] { return card.is_readable ? answer() : std::nullopt; };
    }
    return card;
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
    rig.counters.set_traffic(card.wire, dma_flow(direction), {rate});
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
