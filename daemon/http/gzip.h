#pragma once

#include <string>

namespace pciemon::http {

/// Whether the value of an Accept-Encoding header allows gzip (RFC 9110, section 12.5.3).
bool accepts_gzip(std::string_view header);

std::string gzip(std::string_view text);

}  // namespace pciemon::http
