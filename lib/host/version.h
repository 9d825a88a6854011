#pragma once

#include <string_view>

namespace pciemon {

constexpr std::string_view version() { return PCIEMON_VERSION; }

}  // namespace pciemon
