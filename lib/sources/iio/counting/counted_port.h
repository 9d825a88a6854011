#pragma once

#include "estimate/channel_account.h"
#include "iio/schedule/demand.h"
#include "sampling/register_health.h"

namespace pciemon::iio {

/// A need that lapses unless it is renewed.
class LapsingNeed {
 public:
  /// Any traffic asks for checks, and more than a trickle for turns.
  void note_traffic(Progress moved, TimePoint now);
  void ask_for_checks(TimePoint until) { checks_until_ = std::max(checks_until_, until); }
  void ask_for_turns(TimePoint until) { turns_until_ = std::max(turns_until_, until); }
  [[nodiscard]] schedule::Need at(TimePoint now) const;

 private:
  TimePoint checks_until_;
  TimePoint turns_until_;
};

/// A port on a unit, and what its traffic has lately asked of the counters.
struct CountedPort {
  /// Follows a new description of the port.
  void describe(const Port& described);

  const Port* port = nullptr;
  estimate::ChannelAccount* account = nullptr;
  PartMask parts = 0;
  // Copies, which spare each reading a look into the port with cold caches.
  bool has_device = false;
  bool is_root_port = false;
  double highest_believable_rate = 0;

  LapsingNeed host_need{};
  LapsingNeed peer_need{};
  bool awaits_free_running_match = false;  ///< Some free-running unit counts traffic that may be this port's.
  sampling::RegisterHealth overruns{};     ///< Counts of an unconfirmed port that its link cannot carry.
};

/// What a unit can do for its ports.
struct UnitAbilities {
  bool has_free_running = false;
  bool reads_are_free_running = false;
  bool always_counts_peers = false;
  PartMask guarded_parts = 0;  ///< Those whose host flows a guard watches.
};

schedule::PortDemand demand_of(const CountedPort& counted, const UnitAbilities& unit, TimePoint now);

}  // namespace pciemon::iio
