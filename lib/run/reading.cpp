#include "run/reading.h"

#include <algorithm>
#include <utility>

#include "analysis/link_faults.h"
#include "model/rates.h"

namespace pciemon::run {
namespace {

void add_figure(const std::string& place, const Figure& figure, Reading& reading) {
  // A series appears once it has something to say, which keeps the reading of a large host small.
  const auto add = [&](SeriesKey series, Progress total) {
    if (total.amount != 0 || total.time != Duration::zero()) reading.totals.emplace(std::move(series), total);
  };
  for (const Direction direction : kDirections) {
    add({SeriesKind::kTraffic, place, direction}, figure.traffic.at(direction));
    add({SeriesKind::kOwn, place, direction}, figure.own.at(direction));
    add({SeriesKind::kPartial, place, direction}, figure.partial.at(direction));
    add({SeriesKind::kRepeated, place, direction}, figure.repeated.at(direction));
    const Utilization& way = figure.utilization.at(direction);
    if (!way.peaks.empty()) reading.peaks[{SeriesKind::kTraffic, place, direction}] = way.peaks;
    for (std::size_t band = 0; band < way.samples.size(); ++band)
      add({SeriesKind::kBand, place, direction, band}, {static_cast<double>(way.samples.at(band))});
  }
  for (const Flow flow : kFlows) add({SeriesKind::kFlow, place, flow}, figure.flows.at(flow));
  add({SeriesKind::kObserved, place}, {0, figure.observed});
  add({SeriesKind::kLeftOut, place}, {0, figure.left_out});
}

}  // namespace

Reading take_reading(const Snapshot& snapshot, std::string host, bool simulated) {
  const ProcessorInfo& processor = snapshot.machine->processor;
  Reading reading{.taken = snapshot.taken,
                  .counting_since = snapshot.counting_since,
                  .host = std::move(host),
                  .processor = std::string(processor.is_known ? processor.name : ""),
                  .rounding = std::string(snapshot.channels.empty() ? "" : processor.rounding),
                  .simulated = simulated,
                  .trouble = to_string(snapshot.problems),
                  .missing_devices = analysis::missing_devices(*snapshot.machine),
                  .why_devices_are_forgotten = snapshot.machine->why_devices_are_forgotten.value_or(Problem{}).cause};
  for (const Port* port : snapshot.listed_ports()) reading.paths.push_back(analysis::describe_path(snapshot, *port));
  for (const LinkFigure& figure : snapshot.links) add_figure(figure.place(), figure, reading);
  for (const auto& [place, figure] : snapshot.former_figures) add_figure(place, figure, reading);
  for (const DeviceTraffic& device : snapshot.devices) {
    for (const Direction direction : kDirections)
      reading.totals[{SeriesKind::kDevice, to_string(device.address), direction}] = device.progress(direction);
  }
  for (const HostCount& count : snapshot.host) {
    if (count.figure == kConfiguredEvent) continue;
    const std::string place = count.stack ? to_string(*count.stack) : socket_place(count.socket);
    reading.totals[{SeriesKind::kHost, place, count.figure}] = count.progress;
    if (count.ceiling)
      reading.ceilings[{SeriesKind::kHost, place, count.figure == kUpiSent ? kUpiCeiling : kDramCeiling}] =
          *count.ceiling;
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
    // A figure's series appears with its first traffic. Other series may have a past that was not read.
    const bool has_a_past = series.kind == SeriesKind::kDevice || series.kind == SeriesKind::kHost;
    const Progress start = has_a_past ? total : Progress{0, std::max(total.time - step.length, Duration::zero())};
    const Progress moved = total - std::exchange(marks_.try_emplace(series, start).first->second, total);
    if (moved.amount != 0 || moved.time != Duration::zero()) step.amounts[series] = moved;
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
