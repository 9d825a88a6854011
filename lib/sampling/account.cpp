#include "sampling/account.h"

#include <algorithm>
#include <utility>

#include "analysis/rates.h"

namespace pciemon::sampling {
namespace {

constexpr double kHousekeepingBytesPerSecond = 1e6;
constexpr double kDoorbellShare = 0.05;
constexpr Duration kPeakSlice = std::chrono::seconds(15);

}  // namespace

void Account::age_peaks(TimePoint now) {
  const auto slices = (now - peaks_aged_at_) / kPeakSlice;
  peaks_aged_at_ += slices * kPeakSlice;
  for (Peaks& peaks : peaks_) {
    const auto expired = std::min<std::ptrdiff_t>(slices, std::ssize(peaks));
    std::shift_right(peaks.begin(), peaks.end(), expired);
    std::fill_n(peaks.begin(), expired, std::nullopt);
  }
}

void Account::record(Direction direction, double utilization) {
  Utilization& history = utilization_.at(direction);
  const auto bucket = std::ranges::lower_bound(kUtilizationBounds, utilization) - kUtilizationBounds.begin();
  ++history.samples.at(static_cast<std::size_t>(bucket));
  history.sum += utilization;
  auto& peak = peaks_.at(direction).front();
  peak = std::max(peak.value_or(0), utilization);
}

void Account::measure_against(const Port& port) {
  capacity_ = port.capacity();
  busy_rate_ = port.busy_bytes_per_second;
}

void Account::sample(TimePoint now, Progress unconfirmed_writes) {
  PerFlow<std::optional<double>> rates;
  for (const Flow flow : kFlows) {
    const Progress progress = meter(flow).progress() + (flow == kDmaWrite ? unconfirmed_writes : Progress{});
    rates.at(flow) = flows_.at(flow).sample_rate.advance(progress, now);
    if (rates.at(flow) > kHousekeepingBytesPerSecond) active_.note(now);
  }
  const double dma = rates[kDmaRead].value_or(0) + rates[kDmaWrite].value_or(0);
  if (rates[kMmioWrite] > kHousekeepingBytesPerSecond + kDoorbellShare * dma) mmio_heavy_.note(now);
  const Duration elapsed = now - std::exchange(sampled_at_, now);
  if (!rates[kDmaRead] || !rates[kDmaWrite]) return;
  if (now - peaks_aged_at_ >= kPeakSlice) age_peaks(now);
  const auto totals = analysis::direction_totals(rates);
  for (const Direction direction : kDirections) {
    if (const auto share = analysis::utilization(totals.at(direction), capacity_)) record(direction, *share);
  }
  // After a stall or an absence, one sample cannot speak for all the time that passed.
  if (!busy_rate_ || elapsed > Meter::kLongestGap) return;
  watched_ += elapsed;
  if (analysis::is_busy(totals, *busy_rate_)) busy_ += elapsed;
}

PortTraffic Account::report(const Port& port, TimePoint now, bool with_peer_flows) {
  PortTraffic traffic;
  traffic.port = &port;
  for (const Flow flow : kFlows) {
    if (flow >= kPeerRead && !with_peer_flows) break;
    FlowState& state = flows_.at(flow);
    const Meter& meter = state.meter;
    FlowTraffic& reported =
        traffic.flows.at(flow).emplace(FlowTraffic{meter.progress().amount,
                                                   meter.progress(),
                                                   state.interval_rate.advance(meter.progress(), now),
                                                   meter.observed(),
                                                   meter.planned(),
                                                   {}});
    if (reported_at_ && now > *reported_at_) {
      reported.coverage =
          std::min(1.0, to_seconds(meter.observed() - state.reported_observed) / to_seconds(now - *reported_at_));
    }
    state.reported_observed = meter.observed();
  }
  reported_at_ = now;
  age_peaks(now);
  traffic.utilization = utilization_;
  traffic.watched = watched_;
  traffic.busy = busy_;
  for (const Direction direction : kDirections) {
    traffic.utilization.at(direction).recent_peak = std::ranges::max(peaks_.at(direction));
  }
  return traffic;
}

}  // namespace pciemon::sampling
