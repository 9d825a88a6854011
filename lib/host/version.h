#pragma once

#include <string>

namespace pciemon {

std::string version();
/// The commit that the program was built from, or "unknown".
std::string revision();
inline std::string version_and_revision() { return version() + " (revision " + revision() + ")"; }

}  // namespace pciemon
