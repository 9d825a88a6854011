#pragma once

#include <optional>
#include <string>

#include "model/link_figure.h"

namespace pciemon::views {

/// Printable text, padded or cut to exactly this many terminal columns. What the locale cannot show becomes '?'.
std::string fit(std::string_view text, std::size_t columns);

/// Bytes as MB with one decimal, or "-".
std::string megabytes(std::optional<double> bytes);

/// A ratio as a whole percentage, or "-".
std::string percent(std::optional<double> ratio);

/// What a reader must know of a figure, such as "own" or "unconfirmed". Empty for confirmed counts of the CPU.
std::string mark_of(FigureSource source, std::optional<Trust> trust);

}  // namespace pciemon::views
