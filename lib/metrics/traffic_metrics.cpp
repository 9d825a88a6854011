#include <fmt/core.h>

#include <cmath>

#include "metrics/metric.h"

namespace pciemon::metrics {
namespace {

using sampling::FlowTraffic;
using sampling::PortTraffic;
using Value = std::optional<double>;

constexpr iio::PerFlow<std::string_view> kFlowMeanings{
    "the device read from host memory: disk write, NIC transmit, upload to a GPU.",
    "the device wrote to host memory: disk read, NIC receive, download from a GPU.",
    "the CPU read from the device (event 0xc0, umask 0x04). After Skylake, Intel's sources disagree on what this event "
    "counts, and it may repeat DMA reads: do not add it to other flows.",
    "the CPU wrote to the device: doorbells and mapped device memory.",
    "the device read from another device through the CPU.",
    "the device wrote to another device through the CPU.",
};

// A metric with the four labels of a traffic series and perhaps a fifth, whose values `each` passes to its argument.
template <typename Each>
Metric per_port(std::string name, Type type, std::string fifth_label, std::string help, Each each) {
  std::vector<std::string> labels{"port", "socket", "stack", "part"};
  if (!fifth_label.empty()) labels.push_back(std::move(fifth_label));
  return {std::move(name), type, std::move(labels), std::move(help), [each](const Subject& subject, Series& series) {
            for (const PortTraffic& traffic : subject.snapshot.traffic) {
              const Place place(*traffic.port);
              each(traffic, [&](const auto& value, auto... fifth) {
                const Labels values{traffic.port->id, place.socket, place.stack, place.part, fifth...};
                if constexpr (std::is_same_v<decltype(value), const sampling::Utilization&>) {
                  series.add_histogram(values, value);
                } else {
                  series.add(values, value);
                }
              });
            }
          }};
}

Metric per_flow_time(std::string name, std::string help, Duration FlowTraffic::*time) {
  return per_port(std::move(name), Type::kCounter, "flow", std::move(help),
                  [time](const PortTraffic& traffic, auto add) {
                    for (const iio::Flow flow : iio::kFlows) {
                      if (traffic.flows[flow]) add(to_seconds((*traffic.flows[flow]).*time), iio::kFlowNames[flow]);
                    }
                  });
}

void declare_flow(Catalog& catalog, iio::Flow flow) {
  const auto name = iio::kFlowNames.at(flow);
  const auto meaning = kFlowMeanings.at(flow);
  catalog.push_back(per_port(fmt::format("pciemon_{}_bytes_total", name), Type::kCounter, "",
                             fmt::format("Payload bytes that {}", meaning),
                             [flow](const PortTraffic& traffic, auto add) {
                               if (traffic.flows[flow]) add(std::floor(traffic.flows[flow]->bytes));
                             }));
  catalog.push_back(per_port(fmt::format("pciemon_{}_bytes_per_second", name), Type::kGauge, "",
                             fmt::format("Over the last interval, payload bytes a second that {}", meaning),
                             [flow](const PortTraffic& traffic, auto add) {
                               const Value rate = traffic.flows[flow] ? traffic.flows[flow]->bytes_per_second : Value{};
                               if (rate) add(std::round(*rate));
                             }));
}

void declare_utilization(Catalog& catalog) {
  catalog.push_back(per_port("pciemon_port_utilization_ratio", Type::kHistogram, "direction",
                             "Payload over the port's capacity, sampled several times a second.",
                             [](const PortTraffic& traffic, auto add) {
                               for (const iio::Direction direction : iio::kDirections) {
                                 const auto& utilization = traffic.utilization[direction];
                                 if (traffic.port->capacity()) add(utilization, iio::kDirectionNames[direction]);
                               }
                             }));
  catalog.push_back(per_port("pciemon_port_utilization_peak_ratio", Type::kGauge, "direction",
                             "The highest utilisation sample of the last 60 to 75 seconds.",
                             [](const PortTraffic& traffic, auto add) {
                               for (const iio::Direction direction : iio::kDirections) {
                                 add(traffic.utilization[direction].recent_peak, iio::kDirectionNames[direction]);
                               }
                             }));
}

Metric busy_time(std::string name, std::string help, Duration PortTraffic::*time) {
  return per_port(std::move(name), Type::kCounter, "", std::move(help), [time](const PortTraffic& traffic, auto add) {
    if (traffic.port->busy_bytes_per_second) add(to_seconds(traffic.*time));
  });
}

void declare_events(Catalog& catalog) {
  catalog.push_back({"pciemon_upi_sent_bytes_total",
                     Type::kCounter,
                     {"socket"},
                     "Data bytes that the socket sent to other sockets. Heavy UPI traffic beside PCIe traffic is the "
                     "sign of a device that is used from the wrong socket.",
                     [](const Subject& subject, Series& series) {
                       for (const auto& total : subject.snapshot.upi_bytes) {
                         series.add({std::to_string(total.socket)}, std::floor(total.amount));
                       }
                     }});
  catalog.push_back({"pciemon_uncore_events_total",
                     Type::kCounter,
                     {"event", "socket"},
                     "Counts of a configured uncore event over the socket's units, scaled by the time really counted.",
                     [](const Subject& subject, Series& series) {
                       for (const auto& total : subject.snapshot.events) {
                         series.add({total.name, std::to_string(total.socket)}, std::floor(total.amount));
                       }
                     }});
  catalog.push_back({"pciemon_uncore_event_observed_seconds_total",
                     Type::kCounter,
                     {"event", "socket"},
                     "Time for which a configured uncore event was really counted, as the mean of the socket's units.",
                     [](const Subject& subject, Series& series) {
                       for (const auto& total : subject.snapshot.events) {
                         series.add({total.name, std::to_string(total.socket)}, to_seconds(total.observed));
                       }
                     }});
}

}  // namespace

void declare_traffic_metrics(Catalog& catalog) {
  for (const iio::Flow flow : iio::kFlows) declare_flow(catalog, flow);
  catalog.push_back(per_flow_time("pciemon_observed_seconds_total",
                                  "Time for which the flow was really counted. Its rate is the coverage.",
                                  &FlowTraffic::observed));
  catalog.push_back(per_flow_time("pciemon_planned_seconds_total",
                                  "Time for which the flow was due to be counted. It exceeds the observed time when "
                                  "another program takes the counters.",
                                  &FlowTraffic::planned));
  catalog.push_back(
      per_port("pciemon_write_assist_active", Type::kGauge, "",
               "1 while the free-running counter spreads this shared port's DMA writes between its turns.",
               [](const PortTraffic& traffic, auto add) {
                 if (traffic.write_assisted) add(*traffic.write_assisted ? 1 : 0);
               }));
  declare_utilization(catalog);
  catalog.push_back(busy_time("pciemon_port_busy_seconds_total",
                              "Time in which the port's traffic in either direction reached its busy threshold.",
                              &PortTraffic::busy));
  catalog.push_back(busy_time("pciemon_port_watched_seconds_total",
                              "Time in which it was known whether the port was busy.", &PortTraffic::watched));
  declare_events(catalog);
}

}  // namespace pciemon::metrics
