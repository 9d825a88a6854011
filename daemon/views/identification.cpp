#include "views/identification.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "views/columns.h"
#include "views/json.h"

namespace pciemon::views {
namespace {

// A part is counted an eighth of the time, so its figures are rough.
constexpr double kBaselineMargin = 1.15;
constexpr double kLeastBytesPerSecond = 1e6;
constexpr double kClearLead = 4;

}  // namespace

void Baseline::add(const std::vector<PortSummary>& interval) {
  for (const PortSummary& port : interval) {
    for (const iio::Direction direction : iio::kDirections) {
      Level& level = levels_[port.port.port].at(direction);
      const double bytes = port.directions.at(direction).bytes;
      level = {level.bytes + bytes, level.seconds + to_seconds(port.time),
               std::max(level.highest_rate, bytes / to_seconds(port.time))};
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
      const double bytes = summary.directions.at(direction).bytes;
      if (bytes / seconds > kBaselineMargin * level.highest_rate + kLeastBytesPerSecond)
        mover.bytes.at(direction) = bytes - level.bytes / level.seconds * seconds;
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

const Mover* clear_mover(const std::vector<Mover>& movers) {
  const bool clear =
      movers.size() == 1 || (movers.size() > 1 && movers[0].all_bytes() >= kClearLead * movers[1].all_bytes());
  return clear ? movers.data() : nullptr;
}

std::string advice(const topology::Port& port, const Mover& mover) {
  if (port.stack == mover.stack && port.part == mover.part)
    return fmt::format("# The mapping of port {} is right.\n", port.id);
  const std::string now = port.stack && port.part
                              ? fmt::format("is mapped to {}/part{}", to_string(*port.stack), *port.part)
                              : "has no known place";
  return fmt::format("# Port {} {}. This corrects it:\nports:\n  \"{}\": {{socket: {}, {}stack: {}, part: {}}}\n",
                     port.id, now, port.id, mover.stack.die.socket,
                     mover.stack.die.index > 0 ? fmt::format("die: {}, ", mover.stack.die.index) : "", mover.stack.unit,
                     mover.part);
}

}  // namespace pciemon::views
