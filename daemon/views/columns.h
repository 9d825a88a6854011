#pragma once

#include <optional>
#include <string>

#include "analysis/status.h"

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

/// The rows of a port that a table shows: its own if it has one, and those of its devices. `folded` gains the others.
/// Where `is_crowded`, busy devices make way for the GPUs too.
std::vector<const analysis::StatusRow*> rows_of(const analysis::PortStatus& port, DeviceRows which, std::size_t& folded,
                                                bool is_crowded = false);

/// Bytes as MB with one decimal, or "-".
std::string megabytes(std::optional<double> bytes);

/// A ratio as a whole percentage, or "-".
std::string percent(std::optional<double> ratio);

}  // namespace pciemon::views
