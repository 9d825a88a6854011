#pragma once

#include "iio/counting/die_counters.h"
#include "sampling/restart_need.h"

namespace pciemon::iio {

/// The uncore counters of a Xeon: the IIO stacks for the channels, and other units for the host's side of the path.
class IioSource final : public sampling::Source {
 public:
  IioSource(const FileTree& sysfs, perf::Perf& perf, const Clock& clock, sampling::Settings settings,
            std::uint64_t seed);
  IioSource(const IioSource&) = delete;
  IioSource& operator=(const IioSource&) = delete;

  void adopt(const Machine& machine, sampling::ChannelAccounts& accounts) override;
  void retime(const sampling::Settings& settings) override { ticks_.turns.set_mean(settings.turn); }
  void count_details(bool wanted) override;
  bool prepare_for_a_run(TimePoint asked_at) override;
  TimePoint advance(TimePoint now) override;
  void collect() override;
  void sample(TimePoint now, sampling::SampleKind kind) override;
  void report(TimePoint now, bool close_interval, Snapshot& snapshot) override;
  [[nodiscard]] bool needs_restart() const override { return restart_.would_a_restart_help(); }
  [[nodiscard]] std::string describe_plan() const override;

  [[nodiscard]] CountingPlan plan() const;

 private:
  [[nodiscard]] bool is_outdated(const Machine& machine, const Die& die, const DieCounters& counters) const;
  void open_new_dies(const Machine& machine);
  void assign_ports(const Machine& machine, sampling::ChannelAccounts& accounts);
  void forget_free_running_readings();

  const FileTree& sysfs_;
  perf::Perf& perf_;
  const Clock& clock_;
  sampling::Settings settings_;
  schedule::SharedTicks ticks_;
  Statistics statistics_;
  sources::SocketCounters sockets_;
  std::map<Die, DieCounters> dies_;
  /// Those of `dies_`. The loop wakes with cold caches, and walking the maps would be a tenth of its work.
  std::vector<UnitCounter*> units_;
  std::vector<UnitCounter*> units_with_utilization_;
  bool details_ = false;
  sampling::RestartNeed restart_;
};

}  // namespace pciemon::iio
