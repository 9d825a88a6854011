#pragma once

#include "http/listener.h"

namespace pciemon::http {

/// The body of a plain HTTP/1.0 GET. Throws Error. It is only for reading our own daemon: libcurl and what it links
/// would be loaded into that daemon too.
std::string get(const ListenAddress& server, std::string_view path);

/// The same through the daemon's local socket.
std::string get_local(const std::string& socket_file, std::string_view path);

}  // namespace pciemon::http
