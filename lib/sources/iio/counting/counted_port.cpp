#include "iio/counting/counted_port.h"

#include "iio/schedule/tuning.h"

namespace pciemon::iio {

using schedule::Need;

void LapsingNeed::note_traffic(Progress moved, TimePoint now) {
  if (moved.amount <= 0) return;
  ask_for_checks(now + schedule::kNeedLasts);
  if (moved.amount >= schedule::kTurnWorthyBytesPerSecond * to_seconds(moved.time))
    ask_for_turns(now + schedule::kNeedLasts);
}

Need LapsingNeed::at(TimePoint now) const {
  if (now < turns_until_) return Need::kTurns;
  return now < checks_until_ ? Need::kChecks : Need::kGuard;
}

void CountedPort::describe(const Port& described) {
  port = &described;
  account->measure_against(described);
  has_device = !described.believed_empty;
  is_root_port = described.kind == PortKind::kRootPort;
  // An unconfirmed part may be that of a faster card. Its counts are then kept, as evidence against the mapping.
  highest_believable_rate = described.trust == Trust::kConfirmed ? account->ceiling() : kMostBytesPerSecondOfAnyPort;
}

schedule::PortDemand demand_of(const CountedPort& counted, const UnitAbilities& unit, TimePoint now) {
  const auto distrusts = [&](Flow flow) {
    return counted.account->estimator(flow).proxy_state() == estimate::Calibration::State::kDistrusted;
  };
  schedule::PortDemand demand{.parts = counted.parts,
                              .host_flows = counted.host_need.at(now),
                              .peer_flows = counted.peer_need.at(now),
                              .has_device = counted.has_device,
                              .read_proxy_distrusted = distrusts(kDmaRead),
                              .can_have_peers = counted.is_root_port};
  const bool lacks_a_proxy = !unit.has_free_running || counted.awaits_free_running_match || distrusts(kDmaWrite) ||
                             (unit.reads_are_free_running && distrusts(kDmaRead));
  if (demand.has_device || (counted.parts & unit.guarded_parts) == 0)
    demand.host_flows = std::max(demand.host_flows, Need::kChecks);
  if (demand.has_device && lacks_a_proxy) demand.host_flows = Need::kTurns;
  if (demand.has_device && unit.always_counts_peers) demand.peer_flows = Need::kTurns;
  if (demand.host_flows == Need::kChecks)
    demand.read_comparison_overdue = counted.account->estimator(kDmaRead).is_comparison_overdue();
  return demand;
}

}  // namespace pciemon::iio
