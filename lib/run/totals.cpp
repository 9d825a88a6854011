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
  PortSummer(const Path& path, const Step& step) : path_(path), step_(step), time_(time_of(SeriesKind::kListed)) {}

  [[nodiscard]] PortTotals totals() const {
    PortTotals totals{.path = path_, .time = time_};
    const auto devices = path_.devices_with_a_row();
    totals.own = {path_.name(), path_.port()};
    if (std::ranges::any_of(devices, &PathDevice::counts_itself))
      fill(totals.own, step_.both_ways(SeriesKind::kOwn, path_.port()), std::nullopt);
    for (const PathDevice* device : devices) {
      const Hop* card = path_.card_of(*device);
      const auto limit = card != nullptr ? card->limit : std::nullopt;
      Row& row = totals.devices.emplace_back(Row{device->name, device->address});
      if (device->counts_itself) fill(row, step_.both_ways(SeriesKind::kDevice, device->address), limit);
      if (card != nullptr && path_.devices_on(*card) == 1) add_usage(card->address, row);
    }
    for (const Hop& card : path_.hops) {
      if (!card.limit) continue;
      Row& row = totals.cards.emplace_back(Row{card.label, card.address});
      fill(row, step_.both_ways(SeriesKind::kOwn, card.address), card.limit);
      add_usage(card.address, row);
    }
    add_figure(totals);
    return totals;
  }

 private:
  [[nodiscard]] Duration time_of(SeriesKind kind) const { return step_.of({kind, path_.port()}).time; }
  [[nodiscard]] Progress of_flow(Flow flow) const { return step_.of({SeriesKind::kFlow, path_.port(), flow}); }

  void fill(Row& row, const PerDirection<Progress>& moved, std::optional<double> limit,
            std::optional<double> capacity = std::nullopt) const {
    for (const Direction direction : kDirections) {
      Row::OneWay& way = row.directions.at(direction);
      way.bytes =
          bytes_of(moved.at(direction), time_, std::max(missing_from(time_, moved.at(direction).time), row.left_out));
      if (way.bytes) way.mean_bytes_per_second = *way.bytes / to_seconds(moved.at(direction).time);
      way.mean_utilization = utilization(way.mean_bytes_per_second, limit, capacity ? capacity : limit);
    }
    row.left_out =
        std::max(row.left_out, missing_from(time_, std::min(moved[kToDevice].time, moved[kFromDevice].time)));
  }

  void add_usage(const std::string& place, Row& row) const {
    for (const Direction direction : kDirections) {
      Row::OneWay& way = row.directions.at(direction);
      for (std::size_t band = 0; band < way.bands.size(); ++band)
        way.bands.at(band) = step_.of({SeriesKind::kBand, place, direction, band}).amount;
      // No peak is below the mean, although a run can be too short for a whole sample.
      if (const auto peak = step_.peaks.find({SeriesKind::kTraffic, place, direction}); peak != step_.peaks.end())
        way.peak_bytes_per_second = std::max(peak->second, way.mean_bytes_per_second.value_or(0));
    }
  }

  void add_peer_traffic(Row& row) const {
    row.name = "of it, peer";
    for (const Direction direction : kDirections) {
      double bytes = 0;
      for (const Flow flow : kFlows) bytes += is_peer_flow(flow) && travels(flow, direction) ? of_flow(flow).amount : 0;
      if (bytes > 0 && time_ > Duration::zero()) row.directions.at(direction) = {bytes, bytes / to_seconds(time_)};
    }
  }

  void add_figure(PortTotals& totals) const {
    Row& row =
        totals.figure = {.name = path_.name(), .address = path_.port(), .left_out = time_of(SeriesKind::kLeftOut)};
    PerDirection<Progress> moved = step_.both_ways(SeriesKind::kTraffic, path_.port());
    if (path_.source == FigureSource::kNone && moved[kToDevice].time == Duration::zero()) return;

    // Of the flows, a recording has only those of peers.
    const Duration observed = time_of(SeriesKind::kObserved);
    if (path_.source == FigureSource::kChannel && of_flow(kDmaRead).time > Duration::zero()) {
      totals.coverage = std::min(1.0, to_seconds(observed) / to_seconds(std::max(time_, Duration(1))));
      for (const Direction direction : kDirections) {
        // The counters were with other ports for a while, and the card says that its whole burst fell into that time.
        const bool was_missed = observed < time_ && of_flow(dma_flow(direction)).amount <= 0 &&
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
      // A peer flow appears with its first traffic, and was silent until then.
      const Progress whole{of_flow(flow).amount,
                           is_peer_flow(flow) && of_flow(flow).time > Duration::zero() ? time_ : of_flow(flow).time};
      if (observed > Duration::zero()) totals.flows.at(flow) = bytes_of(whole, time_, row.left_out);
    }
  }

  static constexpr double kLeastTellingOwnBytes = 1e6;

  const Path& path_;
  const Step& step_;
  Duration time_;
};

// A filter may hide the channel that has a port's bytes too. Then the port counts with its own.
bool is_its_container_shown(const std::vector<PortTotals>& ports, const Path& path) {
  const bool names_it = !path.included_in.empty() && path.included_in != kSomeUnattributedPort;
  return std::ranges::any_of(ports, [&](const PortTotals& other) {
    return names_it ? other.path.port() == path.included_in : other.path.is_unattributed;
  });
}

// Its mean is the sum of the ports' means, each of which is over the time in which that port was measured.
Row::OneWay total_of(const std::vector<PortTotals>& ports, const Step& step, Direction direction, Duration left_out) {
  Progress sum;
  double mean = 0;
  for (const PortTotals& port : ports) {
    const auto of = [&](SeriesKind kind) { return step.of({kind, port.path.port(), direction}); };
    const bool is_mostly_unknown =
        !port.figure.directions.at(direction).bytes && port.figure.left_out > step.length / 2;
    if (is_mostly_unknown && port.path.included_in.empty()) return {};

    Progress part = of(SeriesKind::kTraffic) + of(SeriesKind::kPartial);
    if (of(SeriesKind::kRepeated).amount != 0 && is_its_container_shown(ports, port.path))
      part.amount -= of(SeriesKind::kRepeated).amount;
    if (part.time <= Duration::zero() || part.amount < 0) part.amount = 0;
    sum = {sum.amount + part.amount, std::max(sum.time, part.time)};
    if (part.amount > 0) mean += part.rate() * to_seconds(port.time) / to_seconds(step.length);
  }
  return bytes_of(sum, step.length, left_out) ? Row::OneWay{sum.amount, mean} : Row::OneWay{};
}

}  // namespace

std::vector<double> Row::OneWay::shares_of_bands() const {
  const double all = std::reduce(bands.begin(), bands.end());
  std::vector<double> shares(all > 0 ? bands.size() : 0);
  for (std::size_t band = 0; band < shares.size(); ++band) shares[band] = bands.at(band) / all;
  return shares;
}

PerDirection<double> dma_of_stack(const Paths& paths, const Step& step, const std::string& stack) {
  PerDirection<double> dma{};
  for (const auto& [port, path] : paths) {
    if (path.stack != stack || path.source != FigureSource::kChannel || step.length <= Duration::zero()) continue;
    for (const Direction direction : kDirections)
      dma.at(direction) += step.of({SeriesKind::kTraffic, port, direction}).amount / to_seconds(step.length);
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
    const bool had_counts = of_port.figure.has_figure() || of_port.figure.left_out > Duration::zero() ||
                            step.of({SeriesKind::kPartial, port}).time > Duration::zero();
    if (!was_there || !(path.has_figures() || had_counts)) continue;
    totals.ports.push_back(std::move(of_port));
    // Events that were counted for a small part of the run say nothing about the DMA of all of it.
    const auto time_of = [&, &stack = path.stack](HostFigure figure) {
      return step.of({SeriesKind::kHost, stack, figure}).time;
    };
    if (std::max({time_of(kIommuWalkReads), time_of(kInboundClock), time_of(kRemoteDma)}) >= step.length / 2)
      dma_by_stack[path.stack] = dma_of_stack(paths, step, path.stack);
  }
  totals.total.name = "total";
  for (const PortTotals& port : totals.ports) totals.total.left_out = std::max(totals.total.left_out, port.left_out());
  for (const Direction direction : kDirections)
    totals.total.directions.at(direction) = total_of(totals.ports, step, direction, totals.total.left_out);
  totals.host = figures_of_host(step.host_rates(), dma_by_stack);
  return totals;
}

}  // namespace pciemon::run
