#pragma once

#include "iio/counting/counted_port.h"
#include "iio/counting/free_running.h"
#include "iio/counting/unit_groups.h"
#include "sampling/register_health.h"

namespace pciemon::iio {

/// Turns the readings of one unit into spans for its ports' estimators, and notes what they ask of the counters.
class SpanBuilder {
 public:
  /// What was read at one moment.
  struct Readings {
    std::span<const UnitGroups::Stint> groups;
    TimePoint time;
    bool with_free_running = false;
    Duration skew{};        ///< Between the programmable and the free-running readings, at both ends of their window.
    bool is_final = false;  ///< No span may stay open to wait for a later reading.
  };

  SpanBuilder(const UnitPlan& plan, const UnitGroups& groups, std::vector<CountedPort>& ports, Statistics& statistics)
      : plan_(plan), groups_(groups), ports_(ports), statistics_(statistics) {}

  /// `proxies` is absent for a lone port. Returns false if a count was impossible, and was dropped.
  bool credit(const Readings& readings, std::optional<FreeRunningProxies>& proxies);

  [[nodiscard]] bool is_spoiled(TimePoint now) const { return health_.is_spoiled(now); }
  /// When a flow last moved, or was not known to be silent.
  [[nodiscard]] std::optional<TimePoint> active_at() const { return active_at_; }
  /// When peer traffic was last seen on this unit.
  [[nodiscard]] TimePoint peers_seen_at() const { return peers_seen_at_; }

 private:
  struct Entry {
    CountedPort* port = nullptr;
    Flow flow = kDmaRead;
    estimate::Span span;
  };

  [[nodiscard]] bool is_possible(const UnitGroups::Stint& reading) const;
  estimate::Span& span_for(CountedPort& port, Flow flow, const UnitGroups::Stint& reading, TimePoint time);
  void enter_event(const PlannedEvent& event, Progress counted, const UnitGroups::Stint& reading, TimePoint time);
  void enter_guard(const PlannedEvent& event, Progress counted, const UnitGroups::Stint& reading, TimePoint time);
  void enter_free_running(std::size_t event, CountedPort& port, const Readings& readings, FreeRunningProxies& proxies);
  void note_needs(const Entry& entry);
  void post(CountedPort& port, Flow flow, estimate::Span span);

  const UnitPlan& plan_;
  const UnitGroups& groups_;
  std::vector<CountedPort>& ports_;
  Statistics& statistics_;
  std::vector<Entry> entries_;  ///< The spans of the readings in hand.
  sampling::RegisterHealth health_;
  TimePoint peers_seen_at_;
  std::optional<TimePoint> active_at_;
  bool has_logged_a_lie_ = false;
};

}  // namespace pciemon::iio
