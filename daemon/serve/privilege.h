#pragma once

#include <string>

namespace pciemon::serve {

/// If the process is root, makes a missing folder for the user that it is going to become.
void make_folder_for_unprivileged_user(const std::string& path);

/// Gives up every capability for good, and if root, becomes the user `pciemon`, or `nobody` where that is missing.
/// It must run before any thread starts, since capabilities belong to threads and new ones inherit them.
/// Returns the name of the user that the process now runs as. Throws Error rather than go on with a capability.
std::string drop_privilege();

}  // namespace pciemon::serve
