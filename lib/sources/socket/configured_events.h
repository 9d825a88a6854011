#pragma once

#include "sampling/settings.h"
#include "socket/socket_counters.h"

namespace pciemon::sources {

/// A group for each unit that an event of the configuration names. Throws Error if it cannot be encoded.
std::vector<SocketGroup> plan_configured_event(const FileTree& sysfs, const sampling::CustomEvent& custom);

}  // namespace pciemon::sources
