#include "run/reading.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "analysis/link_faults.h"
#include "model/rates.h"

namespace pciemon::run {
namespace {

void add_channel(const std::string& port, const ChannelTraffic& channel, Reading& reading) {
  FlowValues bytes;
  for (const Flow flow : kFlows) {
    if (!channel.flows.at(flow)) continue;
    reading.totals[detail_series(port, kFlowNames.at(flow))] = channel.flows.at(flow)->estimate;
    bytes.at(flow) = channel.flows.at(flow)->estimate.amount;
  }
  const FlowTraffic& reads = channel.flows[kDmaRead].value();
  const FlowTraffic& writes = channel.flows[kDmaWrite].value();
  const auto [to_device, from_device] = direction_totals(bytes);
  reading.totals[channel_series(port, kToDevice)] = {to_device.value(), reads.estimate.time};
  reading.totals[channel_series(port, kFromDevice)] = {from_device.value(), writes.estimate.time};
  reading.totals[detail_series(port, kObservedTime)].time = reads.observed;
  reading.totals[detail_series(port, kLeftOutTime)].time = std::max(reads.left_out, writes.left_out);
  if (channel.writes_are_unsettled)
    reading.unsettled.insert({channel_series(port, kFromDevice), detail_series(port, kFlowNames[kDmaWrite])});
}

void add_usage(const LinkFigure& figure, Reading& reading) {
  const std::string place = figure.is_of_whole_port ? figure.port->id : to_string(figure.link->lower);
  for (const Direction direction : kDirections) {
    const Utilization& way = figure.utilization.at(direction);
    if (!way.peaks.empty()) reading.peaks[figure_series(place, direction)] = way.peaks;
    for (std::size_t band = 0; band < way.samples.size(); ++band) {
      if (way.samples.at(band) > 0)
        reading.totals[band_series(place, direction, band)].amount = static_cast<double>(way.samples.at(band));
    }
  }
}

}  // namespace

Reading take_reading(const Snapshot& snapshot, std::string host, bool simulated) {
  const ProcessorInfo& processor = snapshot.machine->processor;
  Reading reading{.taken = snapshot.taken,
                  .counting_since = snapshot.counting_since,
                  .host = std::move(host),
                  .processor = std::string(processor.is_known ? processor.name : ""),
                  .rounding = std::string(snapshot.traffic.empty() ? "" : processor.rounding),
                  .simulated = simulated,
                  .trouble = to_string(snapshot.problems),
                  .missing_devices = analysis::missing_devices(*snapshot.machine)};
  for (const Port* port : snapshot.listed_ports()) reading.paths.push_back(analysis::describe_path(snapshot, *port));
  for (const ChannelTraffic& channel : snapshot.traffic) add_channel(channel.port->id, channel, reading);
  for (const auto& [port, channel] : snapshot.former_traffic) add_channel(port, channel, reading);
  for (const LinkFigure& figure : snapshot.links) add_usage(figure, reading);
  for (const DeviceTraffic& device : snapshot.devices) {
    for (const Direction direction : kDirections) {
      reading.totals[fmt::format("{}/{}", device_series(to_string(device.address), direction),
                                 to_string(device.source))] = {device.bytes.at(direction),
                                                               device.read_at.time_since_epoch() - device.left_out};
    }
  }
  for (const HostCount& count : snapshot.host) {
    if (count.figure == kConfiguredEvent) continue;
    const std::string place = count.stack ? to_string(*count.stack) : socket_place(count.socket);
    reading.totals[host_series({place, count.figure})] = count.progress;
    if (count.ceiling) reading.ceilings[host_series({place, kDramCeiling})] = *count.ceiling;
  }
  return reading;
}

Stepper::Stepper(Reading start) : last_(std::move(start)), marks_(last_.totals) { follow_paths(); }

void Stepper::follow_paths() {
  for (auto& entry : paths_) entry.second.is_gone = true;
  for (const analysis::Path& path : last_.paths) paths_[path.port()] = path;
}

Step Stepper::step_to(Reading reading) {
  const Reading before = std::exchange(last_, std::move(reading));
  follow_paths();
  Step step{last_.taken - before.taken};
  if (last_.counting_since != before.counting_since) {
    marks_ = last_.totals;
    return step;
  }
  for (const auto& [series, total] : last_.totals) {
    const bool is_of_a_device = series.starts_with(kDeviceSeries);
    // A channel, a flow or a band appears with its first traffic. Other series may have a past that was not read.
    const bool starts_at_zero = !is_of_a_device && !series.starts_with(kHostSeries);
    const Progress start = starts_at_zero ? Progress{0, std::max(total.time - step.length, Duration::zero())} : total;
    Progress& mark = marks_.try_emplace(series, start).first->second;
    if (last_.unsettled.contains(series)) continue;
    const Progress moved = total - std::exchange(mark, total);
    const bool device_was_replaced = is_of_a_device && moved.amount < 0;
    if (!device_was_replaced && (moved.amount != 0 || moved.time != Duration::zero())) step.amounts[series] = moved;
  }
  for (const auto& [series, ceiling] : last_.ceilings)
    step.amounts[series] = {ceiling * to_seconds(step.length), step.length};
  for (const auto& [series, peaks] : last_.peaks) {
    const auto highest = std::ranges::find_if(peaks, [&](const Peak& peak) { return peak.since > before.taken; });
    if (highest != peaks.end()) step.peaks[series] = highest->bytes_per_second;
  }
  return step;
}

}  // namespace pciemon::run
