#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <string>
#include <vector>

#include "host/clock.h"
#include "model/device_traffic.h"
#include "model/flow.h"
#include "model/host_figure.h"
#include "model/machine.h"

namespace pciemon {

/// An amount, and the time that it stands for.
struct Progress {
  double amount = 0;
  Duration time{};

  Progress operator+(const Progress& other) const { return {amount + other.amount, time + other.time}; }
  Progress operator-(const Progress& other) const { return {amount - other.amount, time - other.time}; }
  /// The amount a second. The time must not be zero.
  [[nodiscard]] double rate() const { return amount / to_seconds(time); }
};

struct FlowTraffic {
  double bytes = 0;
  /// The bytes with an estimate of what has moved since the flow was last counted, and the time that they stand for.
  /// Unlike `bytes`, it can turn out too high.
  Progress estimate;
  std::optional<double> bytes_per_second;  ///< Over the last interval.
  Duration observed{};                     ///< In which a byte counter or a trusted proxy ran.
  Duration planned{};
  Duration left_out{};             ///< Neither observed nor estimated.
  std::optional<double> coverage;  ///< The share of the last interval in which the flow was counted.
};

/// Upper bounds of the utilisation histogram. A full link shows between 0.7 and 1, hence the detail from 0.7 on.
inline constexpr std::array<double, 10> kUtilizationBounds{0.01, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.8, 0.9, 1};

struct Utilization {
  std::array<std::uint64_t, kUtilizationBounds.size()> samples{};  ///< In each bucket, not cumulative.
  double sum = 0;
  std::optional<double> recent_peak;  ///< The highest sample of about the last minute.
  std::optional<double> recent_peak_bytes_per_second;
};

/// What one channel has counted. It goes by the name of its port, which is a root port if the channel sums only one.
struct ChannelTraffic {
  const Port* port = nullptr;  ///< In the snapshot's machine.
  PerFlow<std::optional<FlowTraffic>> flows;
  PerDirection<Utilization> utilization;
  std::optional<double> limit;  ///< What utilisation is a share of: see limit_of().
  Duration watched{};           ///< The time in which it was known whether the port was busy.
  Duration busy{};
  std::optional<bool> write_assisted;  ///< Absent where nothing is shared, or there is no free-running counter.
  bool writes_are_unsettled = false;   ///< Some were seen that may be this port's, and are not yet in its total.
  bool believable = true;              ///< False while something else writes the counter registers.

  /// Takes the rates away. The byte totals stand still, and are not to be shown.
  void disbelieve() {
    believable = false;
    for (auto& flow : flows) {
      if (flow) flow->bytes_per_second.reset();
    }
    for (Utilization& way : utilization) way.recent_peak = way.recent_peak_bytes_per_second = std::nullopt;
  }
};

/// An event beside the PCIe flows, summed over the units of one socket.
struct HostCount {
  HostFigure figure = kDramRead;
  std::string name{};  ///< Of a configured event.
  int socket = 0;
  std::optional<StackId> stack{};  ///< Of the IOMMU's figures.
  Progress progress{};
  Duration observed{};              ///< The mean of the units.
  std::optional<double> ceiling{};  ///< Beside the DRAM reads: see kDramCeiling.
  bool is_continuous = true;        ///< Otherwise it is counted only while somebody records.
};

/// How the sampling loop has kept its time.
struct LoopStatistics {
  std::uint64_t samples = 0;
  std::uint64_t missed_intervals = 0;
  std::uint64_t wakeups = 0;
  Duration duration{};
};

/// What the counters have cost, and what went wrong with them.
struct Statistics {
  std::uint64_t perf_calls = 0;
  std::uint64_t enables = 0;
  std::uint64_t impossible_counts = 0;
  std::uint64_t failed_reads = 0;
  std::uint64_t assist_disagreements = 0;
};

/// All that is known at one moment. Every output is a view of one of these, and it never changes.
struct Snapshot {
  TimePoint taken;
  TimePoint counting_since;  ///< Totals of different starts cannot be compared.
  std::shared_ptr<const Machine> machine;
  std::vector<Problem> problems;  ///< Why some or all ports are not counted.
  std::vector<ChannelTraffic> traffic;
  bool reads_devices = false;          ///< Whether the devices' own counters are read.
  std::vector<DeviceTraffic> devices;  ///< In the order of their addresses.
  std::vector<HostCount> host;
  LoopStatistics loop;
  Statistics statistics;

  [[nodiscard]] bool counters_up() const { return problems.empty(); }
  /// Null for a port that is not counted.
  [[nodiscard]] const ChannelTraffic* traffic_of(const Port& port) const {
    const auto found = std::ranges::find(traffic, &port, &ChannelTraffic::port);
    return found != traffic.end() ? &*found : nullptr;
  }
  /// The ports that outputs show: those with devices, and those that have had traffic although none was known there.
  [[nodiscard]] std::vector<const Port*> listed_ports() const {
    std::vector<const Port*> listed;
    for (const Port& port : machine->ports) {
      if (port.believed_empty ? traffic_of(port) != nullptr : !port.is_empty_slot()) listed.push_back(&port);
    }
    return listed;
  }
};

}  // namespace pciemon
