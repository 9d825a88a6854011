#pragma once

#include <optional>
#include <string>

#include "model/figure.h"

namespace pciemon::views {

/// Printable text, padded or cut to exactly this many terminal columns. What the locale cannot show becomes '?'.
std::string fit(std::string_view text, std::size_t columns);

/// The same for a name, whose start and end both tell it from others. So it loses its middle.
std::string fit_name(std::string name, std::size_t columns);

/// Which devices get a row below their port's.
enum class DeviceRows {
  kBusyOnes,  ///< And GPUs. The others are counted in one line, with the idle parts of the CPU itself.
  kAll,
  kNone,
};

/// Below this rate in both directions, a device is idle.
inline constexpr double kIdleBytesPerSecond = 1e6;

/// The line that stands for those.
std::string folded_text(std::size_t rows);

/// Bytes as MB with one decimal, or "-".
std::string megabytes(std::optional<double> bytes);

/// A ratio as a whole percentage, or "-".
std::string percent(std::optional<double> ratio);

/// What a reader must know of a figure, such as "own" or "unconfirmed". Empty for confirmed counts of the CPU.
std::string mark_of(FigureSource source, std::optional<Trust> trust);

}  // namespace pciemon::views
