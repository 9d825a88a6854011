#include "analysis/identification.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/agreement.h"

namespace pciemon::analysis {
namespace {

// A part is counted an eighth of the time, so its figures are rough.
constexpr double kBaselineMargin = 1.15;
constexpr double kLeastBytesPerSecond = 1e6;
constexpr double kClearLead = 4;
constexpr double kByteTolerance = 0.3;

bool counts(const Mover& mover, const Port& port) { return port.stack == mover.stack && port.part == mover.part; }

std::optional<double> own_bytes_of(const PortSummary& port) {
  if (port.own.empty()) return std::nullopt;
  return port.own_bytes(kToDevice).value() + port.own_bytes(kFromDevice).value();
}

}  // namespace

void Baseline::add(const std::vector<PortSummary>& interval) {
  for (const PortSummary& port : interval) {
    if (const auto bytes = own_bytes_of(port))
      own_levels_[port.port.port] = own_levels_[port.port.port] + Progress{*bytes, port.time};
    for (const Direction direction : kDirections) {
      const auto rate = port.directions.at(direction).mean_bytes_per_second;
      if (!rate) continue;
      Level& level = levels_[port.port.port].at(direction);
      const double seconds = to_seconds(port.time);
      level = {level.bytes + *rate * seconds, level.seconds + seconds, std::max(level.highest_rate, *rate)};
    }
  }
}

std::vector<Mover> Baseline::movers(const Machine& machine, const std::vector<PortSummary>& run) const {
  std::vector<Mover> found;
  for (const PortSummary& summary : run) {
    const auto port = std::ranges::find(machine.ports, summary.port.port, &Port::id);
    const auto levels = levels_.find(summary.port.port);
    if (port == machine.ports.end() || levels == levels_.end()) continue;
    Mover mover{port->stack.value(), port->part.value()};
    const double seconds = to_seconds(summary.time);
    for (const Direction direction : kDirections) {
      const Level& level = levels->second.at(direction);
      const double rate = summary.directions.at(direction).mean_bytes_per_second.value_or(0);
      if (level.seconds == 0 || rate <= kBaselineMargin * level.highest_rate + kLeastBytesPerSecond) continue;
      mover.bytes.at(direction) = (rate - level.bytes / level.seconds) * seconds;
      mover.doubled = mover.doubled || rate > 2 * level.highest_rate;
    }
    if (mover.all_bytes() > 0) found.push_back(mover);
  }
  std::ranges::stable_sort(found, std::ranges::greater(), &Mover::all_bytes);
  return found;
}

std::optional<double> Baseline::own_bytes(const Port& port, const std::vector<PortSummary>& run) const {
  const auto summary = std::ranges::find(run, port.id, [](const PortSummary& each) { return each.port.port; });
  const auto level = own_levels_.find(port.id);
  const auto bytes = summary != run.end() ? own_bytes_of(*summary) : std::nullopt;
  if (!bytes || level == own_levels_.end()) return std::nullopt;
  return *bytes - level->second.rate() * to_seconds(summary->time);
}

Verdict judge(const Machine& machine, const Port& port, const Trial& trial) {
  const auto& movers = trial.movers;
  if (movers.empty()) return {};
  const Mover& mover = movers.front();
  const auto doubt = [](std::string why) { return Verdict{Verdict::Kind::kCannotTell, std::move(why)}; };
  if (trial.command_status != 0) return doubt("the command failed, so this may be other traffic");
  if (movers.size() > 1 && mover.all_bytes() < kClearLead * movers[1].all_bytes())
    return doubt("several parts moved alike");
  if (trial.moved_bytes && std::abs(mover.all_bytes() / *trial.moved_bytes - 1) > kByteTolerance)
    return doubt("the bytes do not agree");
  if (trial.own_bytes && falls_short(mover.all_bytes(), *trial.own_bytes))
    return doubt("the device's own counters show far more bytes than that part saw");
  if (counts(mover, port)) return {Verdict::Kind::kMappingIsRight};

  // A wrong correction credits one card's bytes to another, so it takes more evidence than a confirmation.
  if (std::ranges::any_of(movers, [&](const Mover& other) { return other.doubled && counts(other, port); }))
    return doubt("the port's present part moved too");
  if (!mover.doubled) return doubt("that part was busy before, and may only have drifted; use a quieter host");
  const auto owner = std::ranges::find_if(
      machine.ports, [&](const Port& other) { return other.is_populated_root_port() && counts(mover, other); });
  if (owner == machine.ports.end()) return {Verdict::Kind::kMappingIsWrong};
  if (!trial.movers_against_afterwards) return {Verdict::Kind::kNeedsSecondBaseline};
  const auto fell_back = [&](const Mover& later) { return later.doubled && counts(later, *owner); };
  if (std::ranges::none_of(*trial.movers_against_afterwards, fell_back))
    return doubt(fmt::format("that part is mapped to port {}, and stayed busy after the workload", owner->id));
  return {Verdict::Kind::kMappingIsWrong, "", &*owner};
}

}  // namespace pciemon::analysis
