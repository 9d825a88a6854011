#include "iio/counting/span_builder.h"

#include <fmt/format.h>

#include <utility>

#include "host/log.h"
#include "iio/encoding.h"
#include "iio/schedule/tuning.h"
#include "socket/socket_counters.h"

namespace pciemon::iio {
namespace {

using estimate::Span;

Progress in_bytes(const PlannedEvent& event, std::uint64_t count, Duration running) {
  return {static_cast<double>(count) * (event.measure == Measure::kBytes ? kBytesPerCount : kBytesPerRequest), running};
}

CountedPort* port_with_parts(std::vector<CountedPort>& ports, PartMask parts) {
  const auto found = std::ranges::find(ports, parts, &CountedPort::parts);
  return found != ports.end() ? &*found : nullptr;
}

}  // namespace

// Whoever rewrote one register probably rewrote the others, so one impossible count spoils the whole reading.
bool SpanBuilder::is_possible(const UnitGroups::Stint& reading) const {
  const perf::GroupCounts& counted = reading.counted;
  const auto& events = plan_.groups[reading.group].events;
  if (events.empty())
    return estimate::is_possible({static_cast<double>(counted.counts[0]), counted.running},
                                 sources::kMostEventsPerSecond);
  for (std::size_t i = 0; i < events.size(); ++i) {
    double ceiling = 0;
    for (const CountedPort& port : ports_) {
      if ((port.parts & events[i].parts) != 0) ceiling += port.highest_believable_rate;
    }
    // Even a request is 4 bytes or more. A guard may add up both directions.
    const Progress least{static_cast<double>(counted.counts.at(i)) * kBytesPerCount, counted.running};
    if (ceiling > 0 && !estimate::is_possible(least, ceiling * static_cast<double>(events[i].flows.size())))
      return false;
  }
  return true;
}

Span& SpanBuilder::span_for(CountedPort& port, Flow flow, const UnitGroups::Stint& reading, TimePoint time) {
  const auto entry =
      std::ranges::find_if(entries_, [&](const Entry& other) { return other.port == &port && other.flow == flow; });
  if (entry != entries_.end()) return entry->span;
  return entries_.emplace_back(Entry{&port, flow, {time, reading.counted.enabled, reading.continues}}).span;
}

void SpanBuilder::enter_event(const PlannedEvent& event, Progress counted, const UnitGroups::Stint& reading,
                              TimePoint time) {
  CountedPort* port = port_with_parts(ports_, event.parts);
  // On a part without a device, a proxy that counts something else would raise a false alarm about the mapping.
  if (port == nullptr || (event.measure == Measure::kRequests && !port->has_device)) return;
  if (event.measure == Measure::kBytes && !estimate::is_possible(counted, port->account->ceiling()))
    port->overruns.note_impossible_count(time);
  Span& span = span_for(*port, event.flows.front(), reading, time);
  (event.measure == Measure::kBytes ? span.bytes : span.proxy) = counted;
}

void SpanBuilder::enter_guard(const PlannedEvent& event, Progress counted, const UnitGroups::Stint& reading,
                              TimePoint time) {
  const bool guards_peers = is_peer_flow(event.flows.front());
  if (guards_peers && counted.amount > 0) peers_seen_at_ = time;
  if (counted.amount > 0) {
    active_at_ = time;
    if (!guards_peers && plan_.groups[reading.group].purpose == Purpose::kRestGuard) return;  // the usual checks resume
  }
  for (CountedPort& port : ports_) {
    // The DMA of a card is its proxies' to watch.
    const bool is_watched = event.flows.front() == kDmaRead && port.has_device;
    if ((port.parts & event.parts) == 0 || is_watched) continue;
    if (counted.amount == 0) {
      for (const Flow flow : event.flows) span_for(port, flow, reading, time).bytes = counted;
      continue;
    }
    LapsingNeed& need = guards_peers ? port.peer_need : port.host_need;
    if (ports_.size() == 1) {
      need.note_traffic(counted, time);
    } else if (guards_peers == port.has_device) {
      // The guard does not say which port it was. A short look at each does, and that port then asks for more itself.
      need.ask_for_checks(time + 2 * schedule::kSuspicionLasts);
    }
  }
}

// The proxy's spans follow each other without a gap, and the last one gains the byte counter's figure if that ran.
void SpanBuilder::enter_free_running(std::size_t event, CountedPort& port, const Readings& readings,
                                     FreeRunningProxies& proxies) {
  const Flow flow = plan_.free_running[event].flow;
  const auto to_span = [&](const FreeRunningProxies::Result& result, TimePoint end) {
    Span span{end, result.length.value_or(Duration::zero()), result.length.has_value()};
    const bool wrapped = proxies.may_have_wrapped(span.length, port.account->ceiling());
    if (!wrapped) span.proxy = result.answer.counted;
    return span;
  };
  const auto entry =
      std::ranges::find_if(entries_, [&](const Entry& other) { return other.port == &port && other.flow == flow; });
  const std::optional<Progress> bytes = entry != entries_.end() ? entry->span.bytes : std::nullopt;
  if (bytes && bytes->time == entry->span.length)
    proxies.compare(event, *bytes, port.account->ceiling() * to_seconds(readings.skew));

  const auto since_last_span = proxies.until_now(event);
  port.awaits_free_running_match = since_last_span.answer.is_ambiguous;
  if (port.awaits_free_running_match && bytes.value_or(Progress{}).amount == 0) {
    // Some unit counted traffic that no turn has seen. The span stays open for a turn to show whose unit that is.
    if (bytes) entries_.erase(entry);
    if (!readings.is_final && since_last_span.length < estimate::Interpolator::kLongestGap / 2) return;
    post(port, flow,
         {.end = readings.time, .length = since_last_span.length.value(), .continues = true, .unknowable = true});
  } else if (!bytes) {
    post(port, flow, to_span(since_last_span, readings.time));
  } else {
    const auto before = proxies.before_window(event);
    if (before.length != Duration::zero()) post(port, flow, to_span(before, readings.time - entry->span.length));
    proxies.start_span_at_window(event);
    entry->span = to_span(proxies.until_now(event), readings.time);
    entry->span.bytes = bytes;
    entry->span.skew = readings.skew;
    const Flow mmio = flow == kDmaWrite ? kMmioRead : kMmioWrite;
    for (const Entry& other : entries_) {
      if (other.port == &port && other.flow == mmio && other.span.bytes)
        entry->span.mmio_bytes = other.span.bytes->amount;
    }
  }
  proxies.start_span_now(event);
}

void SpanBuilder::note_needs(const Entry& entry) {
  if (!entry.span.bytes || entry.span.bytes->amount == 0) return;
  const Progress moved = *entry.span.bytes;
  CountedPort& port = *entry.port;
  if (is_peer_flow(entry.flow)) {
    port.peer_need.note_traffic(moved, entry.span.end);
    peers_seen_at_ = entry.span.end;
  } else if (!port.has_device) {
    port.host_need.note_traffic(moved, entry.span.end);
  } else if (entry.flow == kMmioWrite) {
    double dma = 0;
    for (const Entry& other : entries_) {
      if (other.port == &port && other.flow <= kDmaWrite && other.span.bytes) dma += other.span.bytes->amount;
    }
    if (moved.amount >
        schedule::kHeavyMmioBytesPerSecond * to_seconds(moved.time) + schedule::kDoorbellShareOfDma * dma)
      port.host_need.ask_for_turns(entry.span.end + schedule::kNeedLasts);
  }
}

void SpanBuilder::post(CountedPort& port, Flow flow, Span span) {
  const auto counted = span.bytes ? span.bytes : span.proxy;
  if (!counted || counted->amount > 0) active_at_ = span.end;
  if (health_.is_spoiled(span.end))
    span = {.end = span.end, .length = span.length, .continues = span.continues, .unknowable = true};
  if (!port.account->add(flow, span)) return;
  ++statistics_.assist_disagreements;
  // Proxies also count peer traffic, so that is the first suspect.
  port.peer_need.ask_for_turns(span.end + schedule::kSuspicionLasts);
  (std::exchange(has_logged_a_lie_, true) ? log::debug : log::info)(
      fmt::format("the proxy counter for {} of {} disagrees with the byte counter; until they agree again, that flow "
                  "is estimated from the byte counter alone",
                  kFlowNames.at(flow), port.port->id));
}

bool SpanBuilder::credit(const Readings& readings, std::optional<FreeRunningProxies>& proxies) {
  entries_.clear();
  const bool possible = std::ranges::all_of(readings.groups, [&](const auto& reading) { return is_possible(reading); });
  if (!possible) {
    ++statistics_.impossible_counts;
    health_.note_impossible_count(readings.time);
  }
  for (const UnitGroups::Stint& reading : readings.groups) {
    // A dropped reading is one in which the counters did not run.
    const perf::GroupCounts counted = possible ? reading.counted : perf::GroupCounts{reading.counted.enabled};
    if (estimate::FlowEstimator* custom = groups_.total_of(reading.group)) {
      const Progress events{static_cast<double>(counted.counts[0]), counted.running};
      custom->add({readings.time, counted.enabled, reading.continues, events}, sources::kMostEventsPerSecond);
    }
    const auto& events = plan_.groups[reading.group].events;
    for (std::size_t i = 0; i < events.size(); ++i) {
      const Progress amount = in_bytes(events[i], counted.counts.at(i), counted.running);
      if (events[i].is_guard) {
        enter_guard(events[i], amount, reading, readings.time);
      } else {
        enter_event(events[i], amount, reading, readings.time);
      }
    }
  }
  for (std::size_t event = 0; readings.with_free_running && event < plan_.free_running.size(); ++event) {
    CountedPort* port = port_with_parts(ports_, mask_of(plan_.free_running[event].part));
    if (port != nullptr && port->has_device) enter_free_running(event, *port, readings, *proxies);
  }
  for (const Entry& entry : entries_) {
    if (!health_.is_spoiled(readings.time)) note_needs(entry);
    post(*entry.port, entry.flow, entry.span);
  }
  return possible;
}

}  // namespace pciemon::iio
