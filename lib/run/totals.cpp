#include "run/totals.h"

#include <algorithm>
#include <numeric>

namespace pciemon::run {
namespace {

using analysis::Hop;
using analysis::Path;
using analysis::PathDevice;

constexpr Duration kEnoughForAMean = std::chrono::milliseconds(500);
// A reading's counters are not all read at the same instant, nor timed by the same clock.
constexpr Duration kSkewOfAReading = std::chrono::milliseconds(50);
constexpr int kDriftIsOnePartIn = 1000;

constexpr std::string_view kListedTime = "listed";

// What a port adds to the total: the bytes that no other port has, and the time in which none of its bytes were lost.
std::string unshared_series(const std::string& port, Direction direction) {
  return detail_series(port, "unshared_" + std::string(kDirectionNames.at(direction)));
}

// It stands for the mean of the devices' times.
Progress own_count_of(const std::vector<const PathDevice*>& devices, const Step& step, Direction direction) {
  Progress sum;
  const auto counting = std::ranges::count_if(devices, &PathDevice::counts_itself);
  for (const PathDevice* device : devices) {
    std::optional<Duration> time;
    for_each_starting_with(step.amounts, device_series(device->address, direction), [&](const Progress& of_source) {
      sum.amount += of_source.amount;
      time = std::min(time.value_or(of_source.time), of_source.time);
    });
    if (time && counting > 0) sum.time += *time / counting;
  }
  return sum;
}

Duration missing_from(Duration time, Duration known) {
  return time - known > kSkewOfAReading + time / kDriftIsOnePartIn ? time - known : Duration::zero();
}

// An estimate for an open gap can turn out a little high, and a later step then takes it back. With time left out, a
// zero is no measurement: the traffic may have been in that very time.
std::optional<double> bytes_of(Progress moved, Duration time, Duration left_out) {
  const bool is_enough = moved.time > Duration::zero() && moved.time >= std::min(time / 2, kEnoughForAMean);
  if (!is_enough || (moved.amount <= 0 && left_out > Duration::zero())) return std::nullopt;
  return std::max(moved.amount, 0.0);
}

class PortSummer {
 public:
  PortSummer(const Path& path, const Step& step)
      : path_(path), step_(step), time_(step.of(detail_series(path.port(), kListedTime)).time) {}

  [[nodiscard]] PortTotals totals() const {
    PortTotals totals{.path = path_, .time = time_};
    const auto devices = path_.devices_with_a_row();
    totals.own = own_row({path_.name(), path_.port()}, devices, {});
    for (const PathDevice* device : devices) {
      const Hop* card = path_.card_of(*device);
      std::vector<const PathDevice*> of_card = devices;
      std::erase_if(of_card, [&](const PathDevice* other) { return card == nullptr || path_.card_of(*other) != card; });
      Row& row = totals.devices.emplace_back(own_row({device->name, device->address}, {device}, card));
      if (of_card.size() == 1) add_usage(card->address, row);
      if (of_card.size() > 1 && of_card.front() == device)
        add_usage(card->address, totals.cards.emplace_back(own_row({card->label, card->address}, of_card, card)));
    }
    add_figure(totals);
    return totals;
  }

 private:
  void fill(Row& row, const PerDirection<Progress>& moved, std::optional<double> limit,
            std::optional<double> capacity) const {
    for (const Direction direction : kDirections) {
      const Duration missing = missing_from(time_, moved.at(direction).time);
      Row::OneWay& way = row.directions.at(direction);
      way.bytes = bytes_of(moved.at(direction), time_, std::max(missing, row.left_out));
      if (way.bytes) way.mean_bytes_per_second = *way.bytes / to_seconds(moved.at(direction).time);
      way.mean_utilization = utilization(way.mean_bytes_per_second, limit, capacity);
    }
    row.left_out =
        std::max(row.left_out, missing_from(time_, std::min(moved[kToDevice].time, moved[kFromDevice].time)));
  }

  [[nodiscard]] Row own_row(Row row, const std::vector<const PathDevice*>& devices, const Hop* card) const {
    if (std::ranges::none_of(devices, &PathDevice::counts_itself)) return row;
    const auto limit = card != nullptr ? card->limit : std::nullopt;
    fill(row, {own_count_of(devices, step_, kToDevice), own_count_of(devices, step_, kFromDevice)}, limit, limit);
    return row;
  }

  void add_usage(const std::string& place, Row& row) const {
    for (const Direction direction : kDirections) {
      Row::OneWay& way = row.directions.at(direction);
      for (std::size_t band = 0; band < way.bands.size(); ++band)
        way.bands.at(band) = step_.of(band_series(place, direction, band)).amount;
      // No peak is below the mean, although a run can be too short for a whole sample.
      if (const auto peak = step_.peaks.find(figure_series(place, direction)); peak != step_.peaks.end())
        way.peak_bytes_per_second = std::max(peak->second, way.mean_bytes_per_second.value_or(0));
    }
  }

  [[nodiscard]] Progress detail(std::string_view name) const { return step_.of(detail_series(path_.port(), name)); }

  void add_peer_traffic(Row& row) const {
    row.name = "of it, peer";
    for (const Direction direction : kDirections) {
      double bytes = 0;
      for (const Flow flow : kFlows)
        bytes += is_peer_flow(flow) && travels(flow, direction) ? detail(kFlowNames.at(flow)).amount : 0;
      if (bytes > 0 && time_ > Duration::zero()) row.directions.at(direction) = {bytes, bytes / to_seconds(time_)};
    }
  }

  void add_figure(PortTotals& totals) const {
    Row& row = totals.figure = {.name = path_.name(), .address = path_.port(), .left_out = detail(kLeftOutTime).time};
    PerDirection<Progress> moved{step_.of(figure_series(path_.port(), kToDevice)),
                                 step_.of(figure_series(path_.port(), kFromDevice))};
    if (path_.source == FigureSource::kNone && moved[kToDevice].time == Duration::zero()) return;

    // Of the flows, a recording has only those of peers.
    const Duration observed = detail(kObservedTime).time;
    if (path_.source == FigureSource::kChannel && detail(kFlowNames[kDmaRead]).time > Duration::zero()) {
      totals.coverage = std::min(1.0, to_seconds(observed) / to_seconds(std::max(time_, Duration(1))));
      for (const Direction direction : kDirections) {
        // The counters were with other ports for a while, and the card says that its whole burst fell into that time.
        const bool was_missed = observed < time_ && detail(kFlowNames.at(dma_flow(direction))).amount <= 0 &&
                                totals.own.directions.at(direction).bytes >= kLeastTellingOwnBytes;
        if (was_missed) row.left_out = std::max(row.left_out, time_ - observed);
        if (was_missed || observed <= Duration::zero()) moved.at(direction).amount = 0;
      }
      if (observed <= Duration::zero()) row.left_out = time_;
    }
    fill(row, moved, path_.limit, path_.capacity);
    add_usage(path_.port(), row);
    add_peer_traffic(totals.peer);
    for (const Flow flow : kFlows) {
      const Progress of_flow = detail(kFlowNames.at(flow));
      // A peer flow appears with its first traffic, and was silent until then.
      const Progress whole{of_flow.amount,
                           is_peer_flow(flow) && of_flow.time > Duration::zero() ? time_ : of_flow.time};
      if (observed > Duration::zero()) totals.flows.at(flow) = bytes_of(whole, time_, row.left_out);
    }
  }

  static constexpr double kLeastTellingOwnBytes = 1e6;

  const Path& path_;
  const Step& step_;
  Duration time_;
};

// A filter may hide the channel that has a port's bytes. Then the port counts with its own.
Row total_of(const std::vector<PortTotals>& ports, const Step& step) {
  Row total{.name = "total"};
  for (const PortTotals& port : ports) total.left_out = std::max(total.left_out, port.left_out());
  for (const Direction direction : kDirections) {
    Progress sum;
    bool is_whole = true;
    for (const PortTotals& port : ports) {
      const std::string& container = port.path.included_in;
      const auto may_hold_its_bytes = [&](const PortTotals& other) {
        return other.path.is_unattributed &&
               (container.empty() || container == kSomeUnattributedPort || container == other.path.port());
      };
      const auto figure = port.figure.directions.at(direction).bytes;
      const Progress unshared = step.of(unshared_series(port.path.port(), direction));
      sum.amount += std::ranges::any_of(ports, may_hold_its_bytes)
                        ? std::max(unshared.amount, 0.0)
                        : figure.value_or(port.own.directions.at(direction).bytes.value_or(0));
      sum.time = std::max(sum.time, unshared.time);
      const Duration missing = port.time - step.of(figure_series(port.path.port(), direction)).time;
      const bool is_mostly_unknown = !figure && (missing > step.length / 2 || port.figure.left_out > step.length / 2);
      is_whole = is_whole && !(is_mostly_unknown && port.path.source == FigureSource::kChannel);
    }
    if (is_whole && bytes_of(sum, step.length, total.left_out))
      total.directions.at(direction) = {sum.amount, sum.rate()};
  }
  return total;
}

}  // namespace

std::vector<double> Row::OneWay::shares_of_bands() const {
  const double all = std::reduce(bands.begin(), bands.end());
  std::vector<double> shares(all > 0 ? bands.size() : 0);
  for (std::size_t band = 0; band < shares.size(); ++band) shares[band] = bands.at(band) / all;
  return shares;
}

void add_figures(const Paths& paths, Step& step) {
  const Duration measured = step.amounts.empty() ? Duration::zero() : step.length;
  for (const auto& [port, path] : paths) {
    if (!path.is_gone) step.amounts[detail_series(port, kListedTime)].time = step.length;
    const bool has_channel = path.source == FigureSource::kChannel;
    for (const Direction direction : kDirections) {
      const Progress of_channel = step.of(channel_series(port, direction));
      const Progress best = has_channel ? of_channel : own_count_of(path.devices_with_a_row(), step, direction);
      if (path.source != FigureSource::kNone) step.amounts[figure_series(port, direction)] = best;
      // A port that lost its channel in this step still has what that had counted until then.
      step.amounts[unshared_series(port, direction)] =
          path.included_in.empty() ? best : Progress{of_channel.amount, measured};
    }
  }
}

PerDirection<double> dma_of_stack(const Paths& paths, const Step& step, const std::string& stack) {
  PerDirection<double> dma{};
  for (const auto& [port, path] : paths) {
    if (path.stack != stack || path.source != FigureSource::kChannel || step.length <= Duration::zero()) continue;
    for (const Direction direction : kDirections)
      dma.at(direction) += step.of(figure_series(port, direction)).amount / to_seconds(step.length);
  }
  return dma;
}

Totals totals_of(const Paths& paths, const Step& step, const analysis::Filter& filter) {
  Totals totals{step.length};
  std::map<std::string, PerDirection<double>> dma_by_stack;
  for (const auto& [port, path] : paths) {
    if (!filter.matches(path.names)) continue;
    PortTotals of_port = PortSummer(path, step).totals();
    const bool was_there = of_port.time > Duration::zero() || of_port.figure.has_figure();
    if (!was_there || !(path.has_figures() || of_port.figure.has_figure())) continue;
    totals.ports.push_back(std::move(of_port));
    // Events that were counted for a small part of the run say nothing about the DMA of all of it.
    const auto time_of = [&, &stack = path.stack](HostFigure figure) {
      return step.of(host_series({stack, figure})).time;
    };
    if (std::max({time_of(kIommuWalkReads), time_of(kInboundClock), time_of(kRemoteDma)}) >= step.length / 2)
      dma_by_stack[path.stack] = dma_of_stack(paths, step, path.stack);
  }
  totals.total = total_of(totals.ports, step);
  totals.host = figures_of_host(host_rates_of(step), dma_by_stack);
  return totals;
}

}  // namespace pciemon::run
