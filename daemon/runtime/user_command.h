#pragma once

#include "host/subprocess.h"
#include "runtime/event_loop.h"

namespace pciemon {

/// Runs the command that the user gave after `--`, and the loop until that command has ended. Returns its exit status
/// as a shell gives it. The loop must have been made with SIGINT, SIGTERM and SIGCHLD.
int run_user_command(EventLoop& loop, const std::vector<std::string>& words, const Subprocess::Options& options = {});

}  // namespace pciemon
