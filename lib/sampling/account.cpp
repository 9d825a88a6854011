#include "sampling/account.h"

#include <algorithm>
#include <utility>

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

void Account::record(iio::Direction direction, double utilization) {
  // An estimate, or a link that widened since the last survey, can overshoot.
  utilization = std::min(utilization, 1.0);
  Utilization& history = utilization_.at(direction);
  const auto bucket = std::ranges::lower_bound(kUtilizationBounds, utilization) - kUtilizationBounds.begin();
  ++history.samples.at(static_cast<std::size_t>(bucket));
  history.sum += utilization;
  auto& peak = peaks_.at(direction).front();
  peak = std::max(peak.value_or(0), utilization);
}

void Account::measure_against(const topology::Port& port) {
  capacity_ = port.capacity();
  busy_rate_ = port.busy_bytes_per_second;
}

void Account::sample(TimePoint now, Progress unconfirmed_writes) {
  iio::PerFlow<std::optional<double>> rates;
  for (const iio::Flow flow : iio::kFlows) {
    const Progress progress = meter(flow).progress() + (flow == iio::kDmaWrite ? unconfirmed_writes : Progress{});
    rates.at(flow) = flows_.at(flow).sample_rate.advance(progress, now);
    if (rates.at(flow) > kHousekeepingBytesPerSecond) active_.note(now);
  }
  const double dma = rates[iio::kDmaRead].value_or(0) + rates[iio::kDmaWrite].value_or(0);
  if (rates[iio::kMmioWrite] > kHousekeepingBytesPerSecond + kDoorbellShare * dma) mmio_heavy_.note(now);
  const Duration elapsed = now - std::exchange(sampled_at_, now);
  if (!rates[iio::kDmaRead] || !rates[iio::kDmaWrite]) return;
  bool busy = false;
  if (now - peaks_aged_at_ >= kPeakSlice) age_peaks(now);
  for (const iio::Direction direction : iio::kDirections) {
    double rate = 0;
    for (const iio::Flow flow : iio::kFlows) {
      if (iio::travels(flow, direction)) rate += rates.at(flow).value_or(0);
    }
    if (capacity_) record(direction, rate / *capacity_);
    busy |= rate >= busy_rate_.value_or(0);
  }
  // After a stall or an absence, one sample cannot speak for all the time that passed.
  if (!busy_rate_ || elapsed > Meter::kLongestGap) return;
  watched_ += elapsed;
  if (busy) busy_ += elapsed;
}

PortTraffic Account::report(const topology::Port& port, TimePoint now, bool with_peer_flows) {
  PortTraffic traffic;
  traffic.port = &port;
  for (const iio::Flow flow : iio::kFlows) {
    if (flow >= iio::kPeerRead && !with_peer_flows) break;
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
  for (const iio::Direction direction : iio::kDirections) {
    traffic.utilization.at(direction).recent_peak = std::ranges::max(peaks_.at(direction));
  }
  return traffic;
}

}  // namespace pciemon::sampling
