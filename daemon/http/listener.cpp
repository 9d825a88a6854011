#include "http/listener.h"

#include <fmt/format.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <memory>

#include "host/error.h"
#include "host/text.h"

namespace pciemon::http {
namespace {

using Addresses = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

Addresses resolve(const std::string& host, std::uint16_t port, const std::string& operation) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  hints.ai_flags = AI_NUMERICSERV;
  addrinfo* found = nullptr;
  if (const int status = ::getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found); status != 0) {
    throw Error(fmt::format("cannot {}: {}", operation, ::gai_strerror(status)));
  }
  return {found, ::freeaddrinfo};
}

Descriptor bind_to(const std::string& host, const ListenAddress& address) {
  const std::string operation = "listen on " + to_string(address);
  const Addresses found = resolve(host, address.port, operation);
  Descriptor socket(::socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!socket) throw system_failure(operation, errno);
  const int on = 1;
  const int only_ipv6 = address.host.empty() ? 0 : 1;
  ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  if (found->ai_family == AF_INET6) ::setsockopt(socket.get(), IPPROTO_IPV6, IPV6_V6ONLY, &only_ipv6, sizeof only_ipv6);
  if (::bind(socket.get(), found->ai_addr, found->ai_addrlen) != 0 || ::listen(socket.get(), SOMAXCONN) != 0) {
    throw system_failure(operation, errno, "choose another address with --web.listen-address");
  }
  return socket;
}

}  // namespace

std::optional<ListenAddress> parse_listen_address(std::string_view text) {
  const auto colon = text.rfind(':');
  if (colon == std::string_view::npos) return std::nullopt;
  const auto port = parse_integer<std::uint16_t>(text.substr(colon + 1));
  std::string_view host = text.substr(0, colon);
  const bool bracketed = host.size() > 2 && host.front() == '[' && host.back() == ']';
  if (bracketed) host = host.substr(1, host.size() - 2);
  if (!port || host.find_first_of(bracketed ? "[]/ " : "[]/ :") != std::string_view::npos) return std::nullopt;
  return ListenAddress{std::string(host), *port};
}

std::string to_string(const ListenAddress& address) {
  const bool is_ipv6 = address.host.find(':') != std::string::npos;
  return fmt::format("{}:{}", is_ipv6 ? "[" + address.host + "]" : address.host, address.port);
}

Descriptor listen_on(const ListenAddress& address) {
  if (!address.host.empty()) return bind_to(address.host, address);
  try {
    return bind_to("::", address);
  } catch (const Error& error) {
    if (error.error_number() != EAFNOSUPPORT && error.error_number() != EADDRNOTAVAIL) throw;
    return bind_to("0.0.0.0", address);  // a host without IPv6
  }
}

Descriptor impatient_socket(int family) {
  Descriptor socket(::socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const timeval patience{3, 0};
  ::setsockopt(socket.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  ::setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  return socket;
}

Descriptor connect_to(const ListenAddress& address) {
  const std::string operation = "reach the daemon at " + to_string(address);
  const Addresses found = resolve(address.host.empty() ? "127.0.0.1" : address.host, address.port, operation);
  int failure = 0;
  for (const addrinfo* candidate = found.get(); candidate != nullptr; candidate = candidate->ai_next) {
    Descriptor socket = impatient_socket(candidate->ai_family);
    if (socket && ::connect(socket.get(), candidate->ai_addr, candidate->ai_addrlen) == 0) return socket;
    failure = errno == EINPROGRESS ? ETIMEDOUT : errno;
  }
  throw system_failure(operation, failure);
}

ListenAddress local_address(const Descriptor& socket) {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  if (::getsockname(socket.get(), address, &size) != 0) throw system_failure("find a socket's address", errno);
  ::getnameinfo(address, size, host.data(), host.size(), port.data(), port.size(), NI_NUMERICHOST | NI_NUMERICSERV);
  return {host.data(), parse_integer<std::uint16_t>(port.data()).value_or(0)};
}

}  // namespace pciemon::http
