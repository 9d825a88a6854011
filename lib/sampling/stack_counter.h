#pragma once

#include <vector>

#include "sampling/account.h"
#include "sampling/sharing_policy.h"
#include "sampling/stack_groups.h"
#include "sampling/write_assist.h"

namespace pciemon::sampling {

/// A port to count on a stack.
struct Seat {
  const Port* port = nullptr;
  Account* account = nullptr;
};

/// Runs the four counters of one stack: carries out the policy's turns, and credits what each turn counted.
class StackCounter {
 public:
  /// `custom_meters` go with `groups.custom`.
  StackCounter(StackId id, StackGroups groups, std::vector<Meter*> custom_meters, const Clock& clock,
               Statistics& statistics);
  StackCounter(const StackCounter&) = delete;
  StackCounter& operator=(const StackCounter&) = delete;

  /// Sets the ports to count. Counting is not disturbed if they are the same as before. Returns false, and counts
  /// nothing, if they need groups that were not opened.
  bool assign(const std::vector<Seat>& seats);
  /// Moves to the next turn when the current one is over.
  void tick();
  /// Brings the accounts up to date, and takes their sub-second samples. Unless `all`, a stack that is counted
  /// whole and has no root port, and so no utilisation, is left alone.
  void sample(TimePoint now, bool all);
  void report(TimePoint now, std::vector<PortTraffic>& traffic);

  [[nodiscard]] bool rotates() const { return slots_.size() > 1; }
  /// On a stack that rotates: how long the current tick should be, as a multiple of the configured turn.
  [[nodiscard]] double turn_scale(TimePoint now) const;
  /// The kernel tore the groups down; only new ones can count again.
  [[nodiscard]] bool dead() const { return dead_; }

 private:
  /// Where one event's counts go.
  struct Target {
    Meter* meter = nullptr;
    double per_count = 0;
    double ceiling = 0;
    TimePoint accounted_until;
  };
  struct Channel {
    Seat seat;
    std::optional<int> part;  ///< Absent under the all-parts mask.
    PerFlow<Target> targets;
    OpenGroup* signal = nullptr;
    Progress signal_total;
    WriteAssist assist;
    std::optional<std::size_t> partner;
    std::size_t pair_slot = 0;
  };
  /// A group, and the target of each of its events.
  struct Slot {
    OpenGroup* group = nullptr;
    std::array<Target*, perf::kMaxGroupSize> targets{};
    std::size_t events = 0;
    Channel* assisted = nullptr;  ///< The channel whose write signal this slot checks.
  };

  void build_slots();
  void start();
  void stop();
  void begin_turn(Slot& slot);
  void end_turn();
  Slot& next_slot();
  void credit(Slot& slot, std::optional<TimePoint> turn_end);
  void observe(Meter& meter, double amount, Duration running);
  void observe_writes(Channel& channel, double bytes, Duration running);
  bool reject_impossible(const Slot& slot, const perf::Reading& reading);
  static void read_signal(Channel& channel);
  static Progress pending(const Channel& channel, Flow flow, TimePoint now);
  void repair(TimePoint now);

  StackId id_;
  StackGroups groups_;
  std::vector<Target> custom_targets_;
  const Clock& clock_;
  Statistics& statistics_;

  std::vector<Channel> channels_;
  /// First one slot for each channel, then the extras, then the pairs.
  std::vector<Slot> slots_;
  std::size_t extras_ = 0;
  Slot* current_ = nullptr;
  std::vector<Turn> round_;
  std::size_t next_turn_ = 0;
  std::size_t rounds_ = 0;
  int ticks_left_ = 0;
  Lately bursty_;

  bool dead_ = false;
  bool contended_ = false;
  bool needs_reprogramming_ = false;
  Duration silent_for_{};
  TimePoint next_repair_;
  TimePoint next_complaint_;
};

}  // namespace pciemon::sampling
