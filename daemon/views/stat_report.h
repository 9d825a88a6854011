#pragma once

#include "run/tally.h"
#include "views/columns.h"

namespace pciemon::views {

enum class Format { kText, kCsv, kJson };

/// Writes the rows of `stat`. CSV has one header, and JSON one object a line; both mark each row as "interval" or
/// "summary".
struct StatReport {
  Format format = Format::kText;
  bool simulated = false;
  // These concern only the text.
  DeviceRows device_rows = DeviceRows::kBusyOnes;
  bool has_legend = false;
  bool has_histogram = false;
  bool has_one_interval = false;  ///< Then the summary need not repeat its rows.

  std::string faults_in_header{};  ///< The summary repeats the faults only if they have changed.

  std::string header(const run::Tally& tally);
  /// `totals` are those that the tally has just added.
  [[nodiscard]] std::string interval(const run::Totals& totals, const run::Tally& tally) const;
  [[nodiscard]] std::string summary(const run::Tally& tally) const;
};

}  // namespace pciemon::views
