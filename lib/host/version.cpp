#include "host/version.h"

namespace pciemon {

std::string version() { return PCIEMON_VERSION; }
std::string revision() { return PCIEMON_REVISION; }

}  // namespace pciemon
