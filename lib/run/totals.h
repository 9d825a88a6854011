#pragma once

#include "model/rates.h"
#include "run/step.h"

/// The one code that totals a run, for `stat` and for `report`.
namespace pciemon::run {

/// The traffic of a port, a card or a device.
struct Row {
  struct OneWay {
    std::optional<double> bytes;  ///< Absent, like the means, if too little was measured.
    std::optional<double> mean_bytes_per_second;
    std::optional<double> mean_utilization;
    std::optional<double> peak_bytes_per_second;
    std::array<double, kUtilizationBounds.size()> bands{};  ///< How often its utilisation was in each.

    /// As shares of the time. Empty without a utilisation.
    [[nodiscard]] std::vector<double> shares_of_bands() const;
  };

  std::string name;
  std::string address;
  PerDirection<OneWay> directions{};
  Duration left_out{};  ///< The time that is missing from its bytes and means.

  [[nodiscard]] bool has_figure() const { return directions[kToDevice].bytes || directions[kFromDevice].bytes; }
  [[nodiscard]] double bytes() const {
    return directions[kToDevice].bytes.value_or(0) + directions[kFromDevice].bytes.value_or(0);
  }
};

struct PortTotals {
  analysis::Path path;  ///< At the end.
  Duration time{};      ///< For which the port was there.
  Row figure;
  FlowValues flows;                ///< The bytes of its channel.
  std::optional<double> coverage;  ///< The share of the time in which DMA reads were counted and not estimated.
  Row peer;                        ///< The part of its figure that went to or from another device.
  Row own;                         ///< The sum of its devices' own counts.
  std::vector<Row> devices;
  std::vector<Row> cards;  ///< Those that share the port, and have a figure.

  /// Of its figure, and of its devices' counts if it ends without one.
  [[nodiscard]] Duration left_out() const {
    return path.source != FigureSource::kNone ? figure.left_out : std::max(figure.left_out, own.left_out);
  }
};

struct Totals {
  Duration time{};
  std::vector<PortTotals> ports;  ///< In the order of their addresses.
  /// The sum of all channels, and of the devices that none of them sees. Absent if one of those is mostly unknown.
  Row total;
  HostFigures host;
};

/// Of a step whose ports are listed, or of a sum of such steps.
Totals totals_of(const Paths& paths, const Step& step, const analysis::Filter& filter);

/// The DMA of a stack's channels, in bytes a second.
PerDirection<double> dma_of_stack(const Paths& paths, const Step& step, const std::string& stack);

}  // namespace pciemon::run
