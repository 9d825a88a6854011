#include <fmt/format.h>

#include <cmath>

#include "metrics/collectors.h"

namespace pciemon::metrics {
namespace {

constexpr PerFlow<std::string_view> kFlowMeanings{
    "the device read from host memory: disk write, NIC transmit, upload to a GPU.",
    "the device wrote to host memory: disk read, NIC receive, download from a GPU.",
    "the CPU read from the device: registers and mapped device memory. Absent on a CPU where it repeats the DMA reads.",
    "the CPU wrote to the device: doorbells and mapped device memory.",
    "the device read from another device through the CPU.",
    "the device wrote to another device through the CPU.",
    "another device read from this one through the CPU.",
    "another device wrote to this one through the CPU.",
};

void add_flow(Families& families, const Snapshot& snapshot, Flow flow) {
  const auto name = kFlowNames.at(flow);
  std::string meaning(kFlowMeanings.at(flow));
  if (const auto rounding = snapshot.machine->processor.rounding; !rounding.empty())
    meaning += fmt::format(" {}", rounding);
  Family& bytes = families.counter(fmt::format("pciemon_{}_bytes_total", name), port_label_names(),
                                   fmt::format("Payload bytes that {}", meaning));
  Family& rates = families.gauge(fmt::format("pciemon_{}_bytes_per_second", name), port_label_names(),
                                 fmt::format("Over the last interval, payload bytes a second that {}", meaning));
  for (const ChannelTraffic& traffic : snapshot.channels) {
    const auto& counted = traffic.flows.at(flow);
    if (!counted) continue;
    const Labels labels = port_labels(*traffic.port);
    bytes.add(labels, std::floor(counted->bytes));
    if (counted->bytes_per_second) rates.add(labels, std::round(*counted->bytes_per_second));
  }
}

void add_coverage(Families& families, const Snapshot& snapshot) {
  Family& observed =
      families.counter("pciemon_observed_seconds_total", port_label_names({"flow"}),
                       "Time for which a byte counter or a trusted proxy watched the flow. Its rate is the coverage.");
  Family& planned = families.counter("pciemon_planned_seconds_total", port_label_names({"flow"}),
                                     "Time for which the flow was due to be counted. It exceeds the observed time "
                                     "when another program takes the counters.");
  Family& left_out = families.counter(
      "pciemon_left_out_seconds_total", port_label_names({"flow"}),
      "Time for which the flow was neither counted nor estimated. Its bytes are missing from the total.");
  Family& assisted = families.gauge("pciemon_write_assist_active", port_label_names(),
                                    "1 while a free-running counter serves as the proxy for this shared port's DMA "
                                    "writes, and 0 while it is distrusted.");
  for (const ChannelTraffic& traffic : snapshot.channels) {
    for (const Flow flow : kFlows) {
      const auto& counted = traffic.flows.at(flow);
      if (!counted) continue;
      const Labels labels = port_labels(*traffic.port, {kFlowNames.at(flow)});
      observed.add(labels, to_seconds(counted->observed));
      planned.add(labels, to_seconds(counted->planned));
      left_out.add(labels, to_seconds(counted->left_out));
    }
    if (traffic.write_assisted) assisted.add(port_labels(*traffic.port), *traffic.write_assisted ? 1 : 0);
  }
}

void add_utilization(Families& families, const Snapshot& snapshot) {
  Family& histogram = families.histogram("pciemon_port_utilization_ratio", port_label_names({"direction"}),
                                         "Payload over the port's capacity, or over the line rate of a link that is "
                                         "stuck at a lower speed. It is sampled several times a second.");
  Family& peak = families.gauge("pciemon_port_utilization_peak_ratio", port_label_names({"direction"}),
                                "The highest utilisation sample of the last 70 seconds.");
  Family& peak_rate = families.gauge("pciemon_port_peak_bytes_per_second", port_label_names(),
                                     "The highest sub-second rate of the last 70 seconds, in either direction.");
  for (const ChannelTraffic& traffic : snapshot.channels) {
    for (const Direction direction : kDirections) {
      const Labels labels = port_labels(*traffic.port, {kDirectionNames.at(direction)});
      if (traffic.port->capacity()) histogram.add(labels, traffic.utilization.at(direction));
      peak.add(labels, traffic.utilization.at(direction).recent_peak);
    }
    if (const auto rate = traffic.recent_peak_bytes_per_second())
      peak_rate.add(port_labels(*traffic.port), std::round(*rate));
  }
}

void add_busy_time(Families& families, const Snapshot& snapshot) {
  Family& busy = families.counter("pciemon_port_busy_seconds_total", port_label_names(),
                                  "Time in which the port's traffic in either direction reached its busy threshold.");
  Family& watched = families.counter("pciemon_port_watched_seconds_total", port_label_names(),
                                     "Time in which it was known whether the port was busy.");
  for (const ChannelTraffic& traffic : snapshot.channels) {
    if (!traffic.port->busy_bytes_per_second) continue;
    busy.add(port_labels(*traffic.port), to_seconds(traffic.busy));
    watched.add(port_labels(*traffic.port), to_seconds(traffic.watched));
  }
}

}  // namespace

void add_traffic_metrics(Families& families, const Snapshot& snapshot) {
  for (const Flow flow : kFlows) add_flow(families, snapshot, flow);
  add_coverage(families, snapshot);
  add_utilization(families, snapshot);
  add_busy_time(families, snapshot);
}

}  // namespace pciemon::metrics
