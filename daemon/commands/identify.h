#pragma once

#include <vector>

#include "commands/source.h"

namespace pciemon::commands {

struct IdentifyOptions {
  SourceOptions source;
  std::string device;
  std::string baseline = "2s";
  std::string duration = "3s";  ///< Of the load that drives the device when there is no command.
  bool json = false;
  std::vector<std::string> command;
};

/// Returns 1 if it cannot tell. Throws Error.
int identify(const IdentifyOptions& options);

}  // namespace pciemon::commands
