#pragma once

#include "commands/source.h"
#include "views/top_screen.h"

namespace pciemon::commands {

struct TopOptions {
  SourceOptions source;
  std::string daemon;  ///< Where to read from. Otherwise this host's daemon, if there is one.
  bool local = false;
  views::TopChoices choices;
};

/// Throws Error.
int top(const TopOptions& options);

}  // namespace pciemon::commands
