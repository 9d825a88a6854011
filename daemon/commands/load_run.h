#pragma once

#include <string>

#include "load/kernels.h"

namespace pciemon::commands {

/// What the flags of one `pciemon load` subcommand ask for.
struct LoadRequest {
  load::KernelOptions kernel;
  load::CommonOptions common;
  bool background = false;
  bool json = false;
  std::string svg_file;
};

/// Runs the kernel and prints its report. Ctrl-C ends the run early, with the results so far. Throws Error.
void run_load(const LoadRequest& request);

}  // namespace pciemon::commands
