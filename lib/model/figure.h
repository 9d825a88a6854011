#pragma once

#include <string>

#include "model/port.h"
#include "model/progress.h"
#include "model/rates.h"
#include "model/usage.h"

namespace pciemon {

enum class FigureSource {
  kNone,
  kChannel,    ///< The CPU's counters.
  kOwnCounts,  ///< The sum of what the devices below the link count themselves.
};
inline constexpr std::array<std::string_view, 3> kFigureSourceNames{"none", "cpu", "own"};
inline std::string_view to_string(FigureSource source) {
  return kFigureSourceNames.at(static_cast<std::size_t>(source));
}

/// The best known traffic of a link or a port since counting began. It goes on smoothly when its source changes, so a
/// step of a run is one snapshot's figure less the last one's.
struct Figure : Usage {
  PerDirection<double> bytes{};      ///< For a counter: they never step back.
  PerDirection<Progress> traffic{};  ///< For a run: it reaches up to the snapshot, by an estimate that may be revised.
  PerDirection<Progress> own{};      ///< The sum of the devices' own counts, whether or not those are all the traffic.

  // The host's total is the sum of each port's traffic and partial bytes, less its repeated ones.
  PerDirection<Progress> partial{};   ///< What `own` gained while there was no source.
  PerDirection<Progress> repeated{};  ///< What those two gained while another port's channel had the same bytes.

  // Of the port's channel.
  PerFlow<Progress> flows{};
  Duration observed{};  ///< In which DMA reads were counted, and not estimated.
  Duration left_out{};  ///< In which the channel had a gap, or was withheld with nothing in its place.
};

/// The figure of a link, or of a port without one, and what it is at this moment.
struct LinkFigure : Figure {
  const Port* port = nullptr;       ///< In the snapshot's machine, like the link.
  const pci::Link* link = nullptr;  ///< Null for a port that is no root port.
  bool is_of_whole_port = false;
  Limits limits{};  ///< The port's, if the link carries all its traffic.

  FigureSource source = FigureSource::kNone;
  bool is_current = false;                   ///< False without a source, and while a device does not answer.
  std::optional<Trust> trust{};              ///< Doubted also while own counts stand in for a doubted channel.
  std::string why_none{};                    ///< "card0 has no count of its own".
  std::string why_silence_proves_nothing{};  ///< Unless it is empty, only busy time counts as watched.
  std::string included_in{};                 ///< See Port::counted_in. Empty if that channel is not being counted.
  DirectionValues bytes_per_second{};
  DirectionValues own_bytes_per_second{};

  [[nodiscard]] bool carries_all() const { return is_of_whole_port || port->is_carried_by(*link); }
  /// The port, or else the address of the link.
  [[nodiscard]] std::string place() const { return is_of_whole_port ? port->id : to_string(link->lower); }
  [[nodiscard]] std::optional<double> utilization_now(Direction direction) const {
    return pciemon::utilization(bytes_per_second.at(direction), limit, limits.capacity);
  }
};

}  // namespace pciemon
