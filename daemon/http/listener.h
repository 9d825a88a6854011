#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "host/descriptor.h"

namespace pciemon::http {

struct ListenAddress {
  std::string host;  ///< Empty for every address, of IPv4 and IPv6.
  std::uint16_t port = 0;

  bool operator==(const ListenAddress&) const = default;
};

inline constexpr std::string_view kListenAddressForm =
    R"(an address such as ":10100", "127.0.0.1:10100" or "[::1]:10100")";

std::optional<ListenAddress> parse_listen_address(std::string_view text);

std::string to_string(const ListenAddress& address);

/// A listening socket. Throws Error.
Descriptor listen_on(const ListenAddress& address);

/// A stream socket on which no call waits longer than a few seconds. Empty if none can be made.
Descriptor impatient_socket(int family);

/// A connection to what listens there, on such a socket. Throws Error.
Descriptor connect_to(const ListenAddress& address);

/// Where a socket really listens, which tells the port that the kernel chose for port 0.
ListenAddress local_address(const Descriptor& socket);

}  // namespace pciemon::http
