#pragma once

#include "estimate/flow_estimator.h"
#include "estimate/peaks.h"

namespace pciemon::estimate {

/// The running totals of one port. It outlives changes of topology, so that the port's counters never step back.
class ChannelAccount {
 public:
  /// Counting starts, or starts again after the port was away.
  void start(TimePoint now);
  /// Copies the port's limits, so that a sample need not reach into the port with cold caches.
  void measure_against(const Port& port);
  /// Returns whether the flow's proxy, which was in use, was caught lying.
  bool add(Flow flow, const Span& span);
  /// Takes one sub-second sample, for the histogram, the peak and the busy time.
  void sample(TimePoint now);
  /// Ends the interval over which rates and coverage are given.
  void close_interval(TimePoint now);
  /// A peer flow is included once it has moved, or if `all_flows`.
  ChannelTraffic report(const Port& port, TimePoint now, bool all_flows);

  /// Replaces the peak rates of a report by those since an earlier call, which was made at `since`.
  void report_peaks_since(TimePoint since, ChannelTraffic& traffic);

  [[nodiscard]] const FlowEstimator& estimator(Flow flow) const { return flows_.at(flow).estimator; }
  [[nodiscard]] double ceiling() const { return ceiling_; }

 private:
  struct FlowState {
    FlowEstimator estimator;
    RateWindow sample_rate;
    RateWindow interval_rate;
    Progress seen_at_last_peak;
    Duration seen_before_interval{};
    std::optional<double> coverage;
  };

  void note_dma(TimePoint now);
  void sample_peaks(TimePoint now);

  PerFlow<FlowState> flows_;
  PerDirection<Utilization> utilization_;
  PerDirection<Peaks> peaks_;
  double ceiling_ = 0;
  std::optional<double> capacity_;
  std::optional<double> limit_;
  std::optional<double> busy_rate_;
  Duration busy_without_pause_{};
  Duration watched_{};
  Duration busy_{};
  TimePoint dma_since_;  ///< The start and the end of the latest stretch of DMA without a pause.
  TimePoint dma_until_;
  TimePoint sampled_at_;
  TimePoint interval_start_;
};

}  // namespace pciemon::estimate
