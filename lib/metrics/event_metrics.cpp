#include <cmath>

#include "metrics/collectors.h"

namespace pciemon::metrics {
namespace {

void add_upi(Families& families, const Snapshot& snapshot) {
  Family& sent = families.declare({"pciemon_upi_sent_bytes_total",
                                   kCounter,
                                   {"socket"},
                                   "Data bytes that the socket sent to other sockets. Heavy UPI traffic beside PCIe "
                                   "traffic is the sign of a device that is used from the wrong socket."});
  for (const HostCount& count : snapshot.host) {
    if (count.figure == kUpiSent) sent.add({std::to_string(count.socket)}, std::floor(count.progress.amount));
  }
}

void add_configured_events(Families& families, const Snapshot& snapshot) {
  Family& counts = families.declare(
      {"pciemon_uncore_events_total",
       kCounter,
       {"event", "socket"},
       "Counts of a configured uncore event over the socket's units, scaled by the time really counted."});
  Family& observed = families.declare(
      {"pciemon_uncore_event_observed_seconds_total",
       kCounter,
       {"event", "socket"},
       "Time for which a configured uncore event was really counted, as the mean of the socket's units."});
  for (const HostCount& count : snapshot.host) {
    if (count.figure != kConfiguredEvent) continue;
    const Labels labels{count.name, std::to_string(count.socket)};
    counts.add(labels, std::floor(count.progress.amount));
    observed.add(labels, to_seconds(count.observed));
  }
}

}  // namespace

Collector event_metrics(const Snapshot& snapshot) {
  return Collector([&snapshot](Families& families) {
    add_upi(families, snapshot);
    add_configured_events(families, snapshot);
  });
}

}  // namespace pciemon::metrics
