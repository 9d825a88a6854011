#pragma once

#include <string>
#include <vector>

#include "host/descriptor.h"

/// The service manager's protocol. Outside systemd, none of it does anything.
namespace pciemon::serve {

/// Sends a line such as "READY=1" (sd_notify(3)).
void notify(const std::string& state);

/// The listening sockets that systemd passed in. Throws Error for one that is no listening stream socket.
std::vector<Descriptor> activated_sockets();

}  // namespace pciemon::serve
