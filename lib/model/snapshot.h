#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "host/clock.h"
#include "model/channel_traffic.h"
#include "model/device_traffic.h"
#include "model/figure.h"
#include "model/host_figure.h"
#include "model/machine.h"

namespace pciemon {

/// An event beside the PCIe flows, summed over the units of one socket.
struct HostCount {
  HostFigure figure = kDramRead;
  std::string name{};  ///< Of a configured event.
  int socket = 0;
  std::optional<StackId> stack{};  ///< For a figure of a stack.
  Progress progress{};
  Duration observed{};              ///< The mean of the units.
  std::optional<double> ceiling{};  ///< Beside DRAM reads and UPI: see kDramCeiling.
  bool is_continuous = true;        ///< Otherwise it is counted only while somebody records.
};

/// More errors in the last 15 minutes than are harmless.
struct ErrorBurst {
  pci::Address link;
  std::string_view end;  ///< "upstream" or "device".
  std::string_view severity;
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
  std::vector<ChannelTraffic> channels;
  std::vector<ChannelTraffic> withheld;  ///< Their counts cannot be true of their ports, and no output shows them.
  std::vector<LinkFigure> links;         ///< Those of a port lie together, and that of the whole port comes first.
  std::map<std::string, Figure> former_figures;  ///< Of the ports and links that have gone, by their place.
  bool reads_devices = false;                    ///< Whether the devices' own counters are read.
  std::vector<DeviceTraffic> devices;            ///< In the order of their addresses.
  std::vector<HostCount> host;
  std::vector<ErrorBurst> error_bursts;
  LoopStatistics loop;
  Statistics statistics;

  [[nodiscard]] bool counters_up() const { return problems.empty(); }
  /// Null for a port that is not counted.
  [[nodiscard]] const ChannelTraffic* channel_of(const Port& port) const {
    const auto found = std::ranges::find(channels, &port, &ChannelTraffic::port);
    return found != channels.end() ? &*found : nullptr;
  }
  /// For each listed port: its own figure, and then those of the other links below it.
  [[nodiscard]] std::span<const LinkFigure> figures_of(const Port& port) const {
    const auto first = std::ranges::find(links, &port, &LinkFigure::port);
    return {first, std::find_if(first, links.end(), [&](const LinkFigure& figure) { return figure.port != &port; })};
  }

  /// The ports that outputs show: those with devices, and those that have had traffic although none was known there.
  [[nodiscard]] std::vector<const Port*> listed_ports() const {
    std::vector<const Port*> listed;
    for (const LinkFigure& figure : links) {
      if (figure.is_of_whole_port) listed.push_back(figure.port);
    }
    return listed;
  }
};

}  // namespace pciemon
