#pragma once

#include "views/stat_report.h"

/// The rows of `stat` for programs.
namespace pciemon::views {

enum class RecordType { kInterval, kSummary };

std::string csv_header();

/// A line of CSV or JSON for each port.
std::string records(const StatReport& report, const run::Totals& totals, RecordType type, Duration elapsed);

/// Quoted where CSV needs it, and with an apostrophe before what a spreadsheet would run as a formula.
std::string csv_text(std::string_view text);

}  // namespace pciemon::views
