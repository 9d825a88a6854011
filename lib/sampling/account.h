#pragma once

#include "model/snapshot.h"
#include "sampling/lately.h"
#include "sampling/meter.h"

namespace pciemon::sampling {

/// The running totals of one port. It outlives changes of topology, so that the port's counters never step back.
class Account {
 public:
  [[nodiscard]] Meter& meter(Flow flow) { return flows_.at(flow).meter; }

  /// Copies the port's capacity and busy rate, so that a sample need not reach into the port with cold caches.
  void measure_against(const Port& port);
  /// Takes one sub-second sample. `unconfirmed_writes` have moved since the DMA write meter last heard.
  void sample(TimePoint now, Progress unconfirmed_writes);
  /// Closes an interval.
  PortTraffic report(const Port& port, TimePoint now, bool with_peer_flows);

  /// Whether anything more than housekeeping moved in the last seconds.
  [[nodiscard]] bool active(TimePoint now) const { return active_.at(now); }
  /// Whether, in the last seconds, MMIO writes were more than the doorbells that go with DMA.
  [[nodiscard]] bool moves_data_by_mmio(TimePoint now) const { return mmio_heavy_.at(now); }

 private:
  struct FlowState {
    Meter meter;
    RateWindow sample_rate;
    RateWindow interval_rate;
    Duration reported_observed{};
  };

  /// The peak of each quarter of a minute.
  using Peaks = std::array<std::optional<double>, 5>;

  void record(Direction direction, double utilization);
  void age_peaks(TimePoint now);

  PerFlow<FlowState> flows_;
  PerDirection<Utilization> utilization_;
  PerDirection<Peaks> peaks_;
  TimePoint peaks_aged_at_;
  std::optional<double> capacity_;
  std::optional<double> busy_rate_;
  Duration watched_{};
  Duration busy_{};
  TimePoint sampled_at_;
  Lately active_;
  Lately mmio_heavy_;
  std::optional<TimePoint> reported_at_;
};

}  // namespace pciemon::sampling
