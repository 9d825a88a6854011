#pragma once

#include "commands/source.h"
#include "views/stat_report.h"

namespace pciemon::commands {

struct StatOptions {
  SourceOptions source;
  std::string interval;  ///< With a command, rows are printed only if this is given.
  std::optional<unsigned> count;
  views::Format format = views::Format::kText;
  views::Filter filter;
  std::string output_file;
  std::vector<std::string> command;
};

/// Returns the command's exit status, if there is one. Throws Error.
int run_stat(const StatOptions& options);

}  // namespace pciemon::commands
