#pragma once

#include "analysis/tally.h"

namespace pciemon::views {

enum class Format { kText, kCsv, kJson };

/// Writes the rows of `stat`. CSV has one header, and JSON one object a line; both mark each row as "interval" or
/// "summary".
struct StatReport {
  Format format = Format::kText;
  bool simulated = false;

  [[nodiscard]] std::string header() const;
  /// `elapsed` is the time since the start of the run.
  [[nodiscard]] std::string interval(const std::vector<analysis::PortSummary>& ports, Duration elapsed) const;
  [[nodiscard]] std::string summary(const analysis::Tally& tally) const;
};

/// Quoted where CSV needs it, and with an apostrophe before what a spreadsheet would run as a formula.
std::string csv_text(std::string_view text);

}  // namespace pciemon::views
