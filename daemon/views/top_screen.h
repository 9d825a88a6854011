#pragma once

#include "analysis/status.h"
#include "views/columns.h"

namespace pciemon::views {

enum class Style { kPlain, kDim, kHeading, kGood, kWarning, kBad };

struct Span {
  std::string text;
  Style style = Style::kPlain;
};

using Line = std::vector<Span>;

inline const std::vector<std::string> kSortKeys{"port", "name", "to", "from", "use"};

/// What the person at the keyboard has chosen.
struct TopChoices {
  std::string sort = "port";
  analysis::Filter filter;
  std::string search;  ///< Part of a port, a name or a device.
  bool typing = false;
  std::size_t scroll = 0;
  DeviceRows device_rows = DeviceRows::kBusyOnes;
};

/// One screen of `top`, no larger than this. `choices.scroll` is brought back into range.
std::vector<Line> lay_out_top(const analysis::Status& status, std::string_view source, TopChoices& choices,
                              std::size_t columns, std::size_t rows);

}  // namespace pciemon::views
