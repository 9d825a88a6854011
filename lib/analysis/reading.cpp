#include "analysis/reading.h"

#include "analysis/link_faults.h"

namespace pciemon::analysis {

Reading take_reading(const Snapshot& snapshot, std::string host, bool simulated) {
  const ProcessorInfo& processor = snapshot.machine->processor;
  Reading reading{.taken = snapshot.taken,
                  .counting_since = snapshot.counting_since,
                  .host = std::move(host),
                  .processor = std::string(processor.is_known ? processor.name : ""),
                  .simulated = simulated,
                  .trouble = to_string(snapshot.problems),
                  .devices = snapshot.devices};
  for (const Port* port : snapshot.listed_ports()) {
    PortReading& added = reading.ports.emplace_back();
    added.status = describe_port(snapshot, *port);
    added.path = describe_path(snapshot, *port, added.status);
    added.believed_empty = port->believed_empty;
    if (const ChannelTraffic* traffic = snapshot.traffic_of(*port)) added.traffic.emplace(*traffic).port = nullptr;
  }
  for (const Fault& fault : missing_devices(*snapshot.machine))
    reading.missing_devices.push_back(summary_of(fault.problem));
  for (const HostCount& count : snapshot.host) {
    if (count.figure == kConfiguredEvent) continue;
    const std::string place = count.stack ? to_string(*count.stack) : socket_place(count.socket);
    reading.host_counts[{place, count.figure}] = count.progress;
    if (count.ceiling) reading.host_ceilings[{place, kDramCeiling}] = *count.ceiling;
  }
  return reading;
}

}  // namespace pciemon::analysis
