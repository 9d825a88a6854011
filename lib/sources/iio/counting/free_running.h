#pragma once

#include <map>

#include "estimate/free_running_match.h"
#include "iio/counting_plan.h"
#include "iio/uncore.h"
#include "sampling/open_group.h"

namespace pciemon::iio {

/// The free-running units of one die. They cost no programmable counter, and all stacks of the die can read them.
class FreeRunningUnits {
 public:
  FreeRunningUnits() = default;
  /// A unit that cannot be opened is left out, and its stack takes turns instead.
  FreeRunningUnits(perf::Perf& perf, const Uncore& uncore, int cpu, Statistics& statistics);

  /// The units that may belong to the stack with this number.
  [[nodiscard]] std::vector<int> candidates_for(int stack_unit) const;
  /// The totals since the unit was opened. Stacks that ask for the same unit share one reading.
  const perf::GroupCounts& read(int unit);
  /// The next read() of each unit takes a new reading.
  void forget_readings() { ++occasion_; }

  [[nodiscard]] const FreeRunning& kind() const { return kind_; }

 private:
  struct Unit {
    sampling::OpenGroup group;
    perf::GroupCounts latest{};
    std::uint64_t read_on = 0;  ///< An occasion.
  };

  FreeRunning kind_;
  std::map<int, Unit> units_;
  std::uint64_t occasion_ = 1;
};

/// The free-running proxies of one stack, as spans that follow each other without a gap.
class FreeRunningProxies {
 public:
  struct Result {
    estimate::FreeRunningMatch::Answer answer;
    std::optional<Duration> length;  ///< Absent if the search has started over since the span began.
  };

  FreeRunningProxies(FreeRunningUnits& units, int stack_unit, std::size_t events);

  [[nodiscard]] bool available() const { return !match_.candidates().empty(); }
  /// Reads every unit that may be the stack's.
  void read();
  /// The latest reading starts a window in which byte counters run too.
  void open_window() { window_start_ = latest_; }
  /// Tests the candidates against what the byte counter of this event's flow counted in that window.
  void compare(std::size_t event, Progress bytes, double at_the_edges);
  /// What was counted since this event's last span, up to the window's start or up to the latest reading.
  [[nodiscard]] Result before_window(std::size_t event) {
    return between(span_starts_.at(event), window_start_, event);
  }
  [[nodiscard]] Result until_now(std::size_t event) { return between(span_starts_.at(event), latest_, event); }
  /// The event's next span starts at the window's start, or at the latest reading.
  void start_span_at_window(std::size_t event) { span_starts_.at(event) = window_start_; }
  void start_span_now(std::size_t event) { span_starts_.at(event) = latest_; }
  /// Whether a counter that moves at `ceiling` can have wrapped unnoticed in this time.
  [[nodiscard]] bool may_have_wrapped(Duration length, double ceiling) const;

 private:
  struct OfAUnit {
    int unit = 0;
    perf::GroupCounts totals;
  };
  /// Of the units that were candidates then. The spans that start at one moment share them.
  using Readings = std::shared_ptr<const std::vector<OfAUnit>>;

  const estimate::FreeRunningMatch::Counted& counted(const Readings& from, const Readings& to, std::size_t event);
  [[nodiscard]] Result between(const Readings& from, const Readings& to, std::size_t event);

  FreeRunningUnits* units_;
  estimate::FreeRunningMatch match_;
  Readings latest_;
  Readings window_start_;
  std::vector<Readings> span_starts_;  ///< By event.
  estimate::FreeRunningMatch::Counted counted_;
};

}  // namespace pciemon::iio
