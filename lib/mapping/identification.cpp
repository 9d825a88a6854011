#include "mapping/identification.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace pciemon::mapping {
namespace {

constexpr double kClearLead = 4;
constexpr double kByteTolerance = 0.3;

bool counts(const Mover& mover, const Port& port) { return port.stack == mover.stack && port.part == mover.part; }

}  // namespace

std::vector<Mover> find_movers(const Windows& baseline, const TrafficWindow& run) {
  std::vector<Mover> found;
  for (const auto& [place, rates] : run.parts) {
    const Rise rise = rise_above(series_of(baseline, &TrafficWindow::parts, place), rates);
    Mover mover{place.first, place.second, rise.bytes_per_second, rise.has_doubled};
    for (double& bytes : mover.bytes) bytes *= to_seconds(run.length);
    if (mover.all_bytes() > 0) found.push_back(mover);
  }
  std::ranges::stable_sort(found, std::ranges::greater(), &Mover::all_bytes);
  return found;
}

double own_bytes_above(const Windows& baseline, const TrafficWindow& run, const Port& port) {
  const auto own = run.own_by_root_port.find(port.address.value());
  if (own == run.own_by_root_port.end()) return 0;
  const Rise rise = rise_above(series_of(baseline, &TrafficWindow::own_by_root_port, own->first), own->second);
  return (rise.bytes_per_second[kToDevice] + rise.bytes_per_second[kFromDevice]) * to_seconds(run.length);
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

}  // namespace pciemon::mapping
