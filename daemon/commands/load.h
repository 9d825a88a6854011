#pragma once

#include <CLI/CLI.hpp>

namespace pciemon::commands {

/// Adds `load`, with a subcommand for each kernel. The one that runs leaves its exit status in `status`.
void add_load(CLI::App& app, int& status);

}  // namespace pciemon::commands
