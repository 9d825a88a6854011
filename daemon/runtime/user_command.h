#pragma once

#include "host/subprocess.h"
#include "runtime/event_loop.h"

namespace pciemon {

/// Runs the command that the user gave after `--`, and the loop until that command has ended. Returns its exit status
/// as a shell gives it. The loop must have been made with SIGINT, SIGTERM and SIGCHLD.
int run_user_command(EventLoop& loop, const std::vector<std::string>& words, const Subprocess::Options& options = {});

/// The same, with SIGHUP passed on to the command as well. Without a command, it runs the loop until a handler or one
/// of those signals stops it, and returns no status.
std::optional<int> run_command_or_until_stopped(EventLoop& loop, const std::vector<std::string>& words);

}  // namespace pciemon
