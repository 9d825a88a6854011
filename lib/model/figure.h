#pragma once

#include "model/port.h"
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

/// The best known traffic of a link, or of a port without one. Its totals go on smoothly when its source changes.
struct LinkFigure : Usage {
  const Port* port = nullptr;       ///< In the snapshot's machine, like the link.
  const pci::Link* link = nullptr;  ///< Null for a port that is no root port.
  bool is_of_whole_port = false;
  FigureSource source = FigureSource::kNone;
  std::optional<Trust> trust;                 ///< Doubted also while own counts stand in for a doubted channel.
  std::string why_none;                       ///< "card0 has no count of its own".
  std::string included_in;                    ///< See Port::counted_in. Empty if that channel is not being counted.
  std::optional<PerDirection<double>> bytes;  ///< Absent while the source does not answer.
  PerDirection<std::optional<double>> bytes_per_second;
};

}  // namespace pciemon
