#include "views/identification.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "views/columns.h"
#include "host/json.h"

namespace pciemon::views {
namespace {

// A part is counted an eighth of the time, so its figures are rough.
constexpr double kBaselineMargin = 1.15;
constexpr double kLeastBytesPerSecond = 1e6;
constexpr double kClearLead = 4;
constexpr double kByteTolerance = 0.3;

bool counts(const Mover& mover, const topology::Port& port) {
  return port.stack == mover.stack && port.part == mover.part;
}

std::string correction(const topology::Port& port, const Mover& mover) {
  const std::string now = port.stack && port.part
                              ? fmt::format("is mapped to {}/part{}", to_string(*port.stack), *port.part)
                              : "has no known place";
  return fmt::format("# Port {} {}. This corrects it:\nports:\n  \"{}\": {{socket: {}, {}stack: {}, part: {}}}\n",
                     port.id, now, port.id, mover.stack.die.socket,
                     mover.stack.die.index > 0 ? fmt::format("die: {}, ", mover.stack.die.index) : "", mover.stack.unit,
                     mover.part);
}

}  // namespace

void Baseline::add(const std::vector<PortSummary>& interval) {
  for (const PortSummary& port : interval) {
    for (const iio::Direction direction : iio::kDirections) {
      const auto rate = port.directions.at(direction).mean_bytes_per_second;
      if (!rate) continue;
      Level& level = levels_[port.port.port].at(direction);
      const double seconds = to_seconds(port.time);
      level = {level.bytes + *rate * seconds, level.seconds + seconds, std::max(level.highest_rate, *rate)};
    }
  }
}

std::vector<Mover> Baseline::movers(const topology::Machine& machine, const std::vector<PortSummary>& run) const {
  std::vector<Mover> found;
  for (const PortSummary& summary : run) {
    const auto port = std::ranges::find(machine.ports, summary.port.port, &topology::Port::id);
    const auto levels = levels_.find(summary.port.port);
    if (port == machine.ports.end() || levels == levels_.end()) continue;
    Mover mover{port->stack.value(), port->part.value()};
    const double seconds = to_seconds(summary.time);
    for (const iio::Direction direction : iio::kDirections) {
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

std::string movers_json(const std::vector<Mover>& movers, bool simulated) {
  Json found = Json::array();
  for (const Mover& mover : movers) {
    found.push_back({{"socket", mover.stack.die.socket},
                     {"die", mover.stack.die.index},
                     {"stack", mover.stack.unit},
                     {"part", mover.part},
                     {"to_device_bytes", std::llround(mover.bytes[iio::kToDevice])},
                     {"from_device_bytes", std::llround(mover.bytes[iio::kFromDevice])},
                     {"simulated", simulated}});
  }
  return dump({{"found", found}});
}

std::string movers_text(const std::vector<Mover>& movers) {
  if (movers.empty())
    return "# Cannot tell: no part moved clearly above its baseline. Use a heavier or longer workload, or a quieter "
           "host.\n";
  std::string text;
  for (const Mover& mover : movers) {
    text += fmt::format("# {}/part{} moved {} MB to the device and {} MB from it, above its baseline.\n",
                        to_string(mover.stack), mover.part, megabytes(mover.bytes[iio::kToDevice]),
                        megabytes(mover.bytes[iio::kFromDevice]));
  }
  return text;
}

Verdict judge(const topology::Machine& machine, const topology::Port& port, const Trial& trial) {
  const auto& movers = trial.movers;
  if (movers.empty()) return {};
  const Mover& mover = movers.front();
  std::string text;
  const auto doubt = [&](std::string_view why) { return Verdict{fmt::format("{}# Cannot tell: {}.\n", text, why)}; };
  if (trial.command_status != 0) return doubt("the command failed, so this may be other traffic");
  if (movers.size() > 1 && mover.all_bytes() < kClearLead * movers[1].all_bytes()) return doubt("several moved alike");
  if (trial.moved_bytes) {
    const double share = mover.all_bytes() / *trial.moved_bytes;
    text = fmt::format("# That is {:.1f} % of the {:.1f} MB that the load moved.\n", 100 * share,
                       *trial.moved_bytes / 1e6);
    if (std::abs(share - 1) > kByteTolerance) return doubt("the bytes do not agree");
  }
  if (counts(mover, port)) return {text + fmt::format("# The mapping of port {} is right.\n", port.id), true};

  // A wrong correction credits one card's bytes to another, so it takes more evidence than a confirmation.
  if (std::ranges::any_of(movers, [&](const Mover& other) { return other.doubled && counts(other, port); }))
    return doubt("the port's present part moved too");
  if (!mover.doubled) return doubt("that part was busy before, and may only have drifted; use a quieter host");
  const auto owner = std::ranges::find_if(machine.ports, [&](const topology::Port& other) {
    return other.kind == topology::PortKind::kRootPort && !other.is_empty_slot() && counts(mover, other);
  });
  if (owner != machine.ports.end()) {
    const auto fell_back = [&](const Mover& later) { return later.doubled && counts(later, *owner); };
    if (std::ranges::none_of(trial.movers_against_afterwards(), fell_back))
      return doubt(fmt::format("that part is mapped to port {}, and stayed busy after the workload", owner->id));
    text += fmt::format("# That part is mapped to port {}. Unless it has just been busy itself, identify it next.\n",
                        owner->id);
  }
  return {text + correction(port, mover), true};
}

}  // namespace pciemon::views
