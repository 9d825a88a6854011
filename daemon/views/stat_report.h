#pragma once

#include "run/tally.h"

namespace pciemon::views {

enum class Format { kText, kCsv, kJson };

/// Writes the rows of `stat`. CSV has one header, and JSON one object a line; both mark each row as "interval" or
/// "summary".
struct StatReport {
  Format format = Format::kText;
  bool simulated = false;

  [[nodiscard]] std::string header() const;
  /// `elapsed` is the time since the start of the run.
  [[nodiscard]] std::string interval(const run::Totals& totals, Duration elapsed) const;
  [[nodiscard]] std::string summary(const run::Tally& tally) const;
};

}  // namespace pciemon::views
