#include "mapping/doubt.h"

#include <algorithm>

namespace pciemon::mapping {
namespace {

constexpr int kWindowsForDoubt = 2;
constexpr int kWindowsToDropDoubt = 3;
constexpr Duration kDoubtLapsesAfter = std::chrono::seconds(30);
// A port that takes turns can miss a short burst whole. What keeps its link full for this long spans many turns.
constexpr double kSecondsThatTurnsCannotMiss = 1;
constexpr double kNearlyAllTheTime = 0.9;

RateSeries counts_for(const Windows& windows, const Port& port) {
  if (port.stack_is_undivided) return series_of(windows, &TrafficWindow::stacks, port.stack.value());
  return series_of(windows, &TrafficWindow::parts, std::pair(port.stack.value(), port.part.value()));
}

bool takes_turns(const TrafficWindow& window, const Port& port, Direction direction) {
  const auto shares = window.shares_watched.find({port.stack.value(), port.part.value()});
  return shares != window.shares_watched.end() && shares->second.at(direction) < kNearlyAllTheTime;
}

// A drive counts write-zeroes, which move nothing. Peer traffic is seen only where the counters may be switched.
bool may_be_harmless(const Machine& machine, const Port& port, Direction short_in) {
  return !machine.may_switch_counters || (short_in == kToDevice && port.device_class() == pci::DeviceClass::kStorage);
}

}  // namespace

void DoubtCheck::judge(const Windows& windows, const Machine& machine, const Port& port,
                       std::map<pci::Address, Doubt>& doubts) {
  const pci::Address address = port.address.value();
  const Doubt lasting_doubt{{port.stack.value(), port.part}, port.mapping != Mapping::kConfig};
  if (windows.back().overrun_root_ports.contains(address)) doubts[address] = lasting_doubt;
  // Behind a switch, devices can be busy with each other.
  if (port.has_switch() || windows.size() < 2) return;

  const RateSeries counts = counts_for(windows, port);
  const auto& counted = counts.back();
  const auto& counted_before = counts.at(counts.size() - 2);
  const auto own = series_of(windows, &TrafficWindow::own_by_root_port, address).back();
  if (!counted || !counted_before || !own || !is_active(*own)) return;

  Streak& streak = streaks_[address];
  const auto is_short = [&](Direction direction) { return lacks_bytes(*own, *counted, *counted_before, direction); };
  if (std::ranges::none_of(kDirections, is_short)) {
    streak = {.in_favour = is_equal(*own, *counted) ? streak.in_favour + 1 : 0,
              .since_last_against = streak.since_last_against};
    if (streak.in_favour >= kWindowsToDropDoubt && port.trust == Trust::kDoubted) doubts.erase(address);
    return;
  }

  const auto is_telling = [&](Direction way) { return is_short(way) && !may_be_harmless(machine, port, way); };
  streak = {streak.against + 1, streak.own_bytes + std::ranges::max(*own) * to_seconds(windows.back().length),
            streak.has_no_harmless_cause || std::ranges::any_of(kDirections, is_telling)};
  const auto was_watched = [&](Direction way) { return is_short(way) && !takes_turns(windows.back(), port, way); };
  const bool turns_may_explain_it = std::ranges::none_of(kDirections, was_watched) &&
                                    streak.own_bytes < kSecondsThatTurnsCannotMiss * port.capacity().value_or(0);
  if (streak.against < kWindowsForDoubt || turns_may_explain_it) return;
  if (streak.has_no_harmless_cause) doubts[address] = lasting_doubt;
  doubts.try_emplace(address, Doubt{lasting_doubt.place, lasting_doubt.is_of_a_table, true});
}

void DoubtCheck::update(const Windows& windows, const Machine& machine, std::map<pci::Address, Doubt>& doubts) {
  if (windows.empty()) return;
  for (auto& entry : streaks_) entry.second.since_last_against += windows.back().length;
  for (const Port& port : machine.ports) {
    if (!port.is_populated_root_port() || port.mapping == Mapping::kUnknown) continue;
    const auto doubt = doubts.find(port.address.value());
    if (port.trust != Trust::kConfirmed) {
      judge(windows, machine, port, doubts);
    } else if (doubt != doubts.end() && doubt->second.place == MeasuredPlace{port.stack.value(), port.part}) {
      doubts.erase(doubt);
    }
  }
  std::erase_if(doubts, [&](const auto& doubt) {
    return doubt.second.may_lapse && streaks_[doubt.first].since_last_against >= kDoubtLapsesAfter;
  });
  // Otherwise two write-zeroes with a day between them would make a streak.
  std::erase_if(streaks_, [](const auto& entry) {
    const Streak& streak = entry.second;
    return streak.against > 0 && !streak.has_no_harmless_cause && streak.since_last_against >= kDoubtLapsesAfter;
  });
}

}  // namespace pciemon::mapping
