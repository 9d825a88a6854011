#pragma once

#include <string>

namespace pciemon::serve {

/// If the process is root, makes a missing folder for the user that it is going to become.
void make_folder_for_unprivileged_user(const std::string& path);

/// Whether the process at the other end of a Unix socket is root, or is in the group `pciemon`. So is any of the user
/// that this process was started as.
bool is_trusted_peer(int socket);

/// Gives up every capability for good, and if root, becomes the user `pciemon`, or `nobody` where that is missing.
/// It must run before any thread starts, since capabilities belong to threads and new ones inherit them.
/// Returns the name of the user that the process now runs as. Throws Error rather than go on with a capability.
std::string drop_privilege();

}  // namespace pciemon::serve
