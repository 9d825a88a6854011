#pragma once

#include <functional>

#include "config/config.h"
#include "http/security.h"
#include "runtime/environment.h"

namespace pciemon::serve {

/// EX_TEMPFAIL: counting needs events that only a new process can open.
inline constexpr int kExitForRestart = 75;

struct Setup {
  config::Config config;
  http::Security security;
};

/// Reads the configuration, at the start and on each reload. Throws Error.
using SetupReader = std::function<Setup()>;

/// Runs the daemon until it is told to stop, and returns its exit status. Throws Error.
int run_service(const SetupReader& read_setup, const Environment& environment, bool needs_systemd_socket);

}  // namespace pciemon::serve
